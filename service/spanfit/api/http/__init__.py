"""What every route shares: the guard, bodies, errors, routing and the description."""
