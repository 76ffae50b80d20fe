"""Trains and judges watch models on a study."""
