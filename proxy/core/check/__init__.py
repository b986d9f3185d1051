"""Gives each call, answer or reply its verdict."""
