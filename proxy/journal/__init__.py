"""The record of checked calls, and what can be learnt from it."""
