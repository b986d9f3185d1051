"""Rewrites a request that upstream has refused for a broken history or an odd tool."""
