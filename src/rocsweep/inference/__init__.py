"""How sure a value is, and whether two values differ."""
