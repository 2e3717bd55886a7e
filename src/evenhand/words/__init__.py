"""Word vectors without a gender direction, or that of another attribute."""
