"""From a table's columns to a version's inputs and targets."""
