"""From a table's columns to a network's inputs and targets."""
