"""Gets values out of what a model wrote: sloppy JSON, and calls that are written as text."""
