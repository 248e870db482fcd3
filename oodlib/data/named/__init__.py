"""The named sets: what we know of each, where to get it, and how to read or draw it."""
