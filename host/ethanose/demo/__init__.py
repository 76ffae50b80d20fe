"""A broker, simulated cars and the dashboard, run together."""
