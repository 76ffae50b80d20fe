"""Reading, importing and writing recordings."""
