"""Files, environment variables and the cells of a CSV."""
