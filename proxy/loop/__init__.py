"""The decide-and-retry loop. Only `driver` and `executor` wait; the rest decides."""
