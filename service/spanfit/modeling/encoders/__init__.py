"""From a version's inputs to the numbers or bits that its network reads."""
