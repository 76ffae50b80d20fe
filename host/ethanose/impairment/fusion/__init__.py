"""Joining the cabin's state and the driver's scores into one verdict."""
