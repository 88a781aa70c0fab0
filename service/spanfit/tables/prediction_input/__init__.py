"""Rows read with the types that a version already has."""
