"""Says what becomes of a checked reply."""
