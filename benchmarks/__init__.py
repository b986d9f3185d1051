"""Measures toolmend beside its peers, against one mock provider. README.md here has the method."""
