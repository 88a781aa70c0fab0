"""Least squares, and the other pieces that more than one learner uses."""
