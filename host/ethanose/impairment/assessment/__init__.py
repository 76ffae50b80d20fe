"""Judging a model on people that it has not seen."""
