"""The driver's watch."""
