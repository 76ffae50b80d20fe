"""Reads a drive's vehicle log and gaze, and puts them on one clock."""
