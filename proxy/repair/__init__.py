"""Checks and repairs calls. No I/O, and no knowledge of any dialect."""
