"""A version's weights for use elsewhere."""
