"""Measures a drive. An indicator is one number about it, such as the mean speed."""
