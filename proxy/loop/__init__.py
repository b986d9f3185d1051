"""The decide-and-retry loop. Only `driver` and `lane` wait; the rest decides."""
