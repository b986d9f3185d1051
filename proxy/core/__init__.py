"""The deciding code: plain functions over plain values, with no I/O and no dialect.

A call passes through `read`, `repair`, `check` and `policy`. Then `decide` says what happens next, in the words of
`feedback`. `checker.py` is the way in.
"""
