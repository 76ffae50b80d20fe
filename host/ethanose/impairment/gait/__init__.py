"""The driver's gait."""
