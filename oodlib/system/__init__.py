"""Files, environment variables, the cells of a CSV, and noticing edits to code."""
