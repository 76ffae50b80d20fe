"""The running unit: its sampling loop, and the delivery of what it finds."""

from ethanose.unit.service.loop import Service

__all__ = ["Service"]
