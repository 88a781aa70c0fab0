"""A trained version, in memory and as it is stored."""
