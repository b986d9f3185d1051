"""Settings, and the files that people write."""
