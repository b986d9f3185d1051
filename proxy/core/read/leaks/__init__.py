"""Finds calls that a model wrote into its text."""
