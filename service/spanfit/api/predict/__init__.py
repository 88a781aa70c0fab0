"""The prediction protocols, which only translate."""
