"""Datasets, their revisions and their stored rows."""
