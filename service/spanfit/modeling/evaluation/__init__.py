"""How a version fares on rows: its metrics, its losses beside another's, and feature importance."""
