"""Cabin air and MQ-3 physics, and named scenarios."""
