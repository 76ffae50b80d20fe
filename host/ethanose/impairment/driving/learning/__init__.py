"""Trains and judges driving models on a study."""
