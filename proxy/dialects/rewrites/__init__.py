"""The rewrites of a refused request that the dialects share."""
