"""Kak's corner classification: CC1, CC2 and CC4."""
