"""Teng and Wah's monitor, and the trainers that it watches."""
