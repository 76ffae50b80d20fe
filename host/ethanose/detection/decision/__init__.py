"""From windows to scores, and from scores to alerts."""
