"""Quantiles of a predicted number: how far off it may be, row by row."""
