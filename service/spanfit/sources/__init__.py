"""Pulling a dataset's rows from a query on another database."""
