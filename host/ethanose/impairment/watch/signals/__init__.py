"""Turns a watch's recordings into the windows that a model is given."""
