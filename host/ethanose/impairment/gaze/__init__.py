"""The driver's gaze."""
