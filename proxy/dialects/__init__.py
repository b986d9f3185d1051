"""The three APIs. Each turns wire bytes into one neutral reply, and back."""
