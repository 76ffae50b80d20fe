"""What the dashboard keeps on disk, in one SQLite file."""
