"""Tries policies on recorded conversations. Nothing is sent, and no ledger is opened."""
