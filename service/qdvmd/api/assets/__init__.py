"""`/v1/assets`: monitoring over HTTP."""
