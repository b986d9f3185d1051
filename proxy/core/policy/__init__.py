"""Holds calls to the owner's rules."""
