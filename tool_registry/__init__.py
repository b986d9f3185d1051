"""Tools, their schemas and policies, and where they are stored. Knows nothing of the proxy."""
