"""The service in the car."""
