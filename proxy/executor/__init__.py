"""Where a check runs: in the worker, or in a spare process."""
