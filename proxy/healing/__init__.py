"""Picks the healings for a request that upstream has refused, applies them, and remembers what helped."""
