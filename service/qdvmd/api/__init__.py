"""HTTP and metrics: thin, with no signal logic."""
