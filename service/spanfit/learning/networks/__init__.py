"""The trained networks: what is stored, and what predicts."""
