"""The commands with which an owner checks a unit and records with it."""
