"""Checking what a user passes in, and reading it from text."""
