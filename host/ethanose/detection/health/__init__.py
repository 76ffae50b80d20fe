"""Which sensors to believe."""
