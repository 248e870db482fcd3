"""Running the notebooks, building the site from them, and making handouts."""
