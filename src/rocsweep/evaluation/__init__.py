"""`evaluate`, `threshold`, `rank` and `plan`, and the result that they return."""
