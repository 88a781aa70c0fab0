"""Captured requests and their outcomes."""
