"""Machine fault diagnosis at the edge."""
