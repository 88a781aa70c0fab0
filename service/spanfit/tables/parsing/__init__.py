"""From untyped cells to typed columns."""
