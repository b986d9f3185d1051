"""The healings: a table of rows in `table.py`, and the small rewrites that its rows name."""
