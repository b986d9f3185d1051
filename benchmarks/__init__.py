"""Measures toolmend beside its peers, against one mock provider. docs/performance.md has the method."""
