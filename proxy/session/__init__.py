"""The deciding code: what to ask, what to check, and what the app gets. It does no I/O."""
