"""A module for each resource of the REST API."""
