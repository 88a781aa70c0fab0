"""How stored versions fare."""
