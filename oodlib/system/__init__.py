"""Files, environment variables, the cells of a CSV, and the user's own modules."""
