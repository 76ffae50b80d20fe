"""The driver's driving."""
