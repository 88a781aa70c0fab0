"""How a version fares on rows: metrics, drift and feature importance."""
