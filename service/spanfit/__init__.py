"""From a table to a versioned, self-retraining prediction endpoint."""

__version__ = "0.2.0"
