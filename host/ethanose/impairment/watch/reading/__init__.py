"""Reads what a watch recorded."""
