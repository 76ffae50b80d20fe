"""What the page says of a unit, and in which order."""

from enum import Enum


class Condition(Enum):
    """Most urgent first. Each has words, a tone for style.css and a shape of its own."""

    ALCOHOL = "Alcohol vapour", "danger"
    SHARED_ID = "Shared id", "warning"
    FAULT = "Fault", "warning"
    SILENT = "Silent", "warning"
    OVERDUE = "Overdue", "warning"
    DEGRADED = "Needs service", "warning"
    UNKNOWN = "Unknown", "quiet"
    WARMING_UP = "Warming up", "quiet"
    CLEAR = "Clear", "good"
    OFFLINE = "Offline", "quiet"

    def __init__(self, label: str, tone: str) -> None:
        self.label, self.tone = label, tone
        self.key = self.name.lower()
        self.worrying = tone in ("danger", "warning")
        self.rank = len(type(self).__members__)
