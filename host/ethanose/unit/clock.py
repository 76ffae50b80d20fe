"""The unit's two times: one that never steps, for every decision, and the wall's, for people."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from ethanose.messaging.clock import clock_synced


class Clock:
    """Unit time starts at 0 and runs `speed` times as fast as real time; `math.inf` never waits."""

    def __init__(
        self,
        speed: float = 1.0,
        synced: Callable[[], bool] = clock_synced,
        wall: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.speed, self.synced, self.wall = speed, synced, wall
        self.start()

    def start(self, time_s: float = 0.0) -> None:
        """Make this moment `time_s`."""
        self._zero = time.monotonic() - time_s / self.speed

    def until(self, time_s: float) -> float:
        """Real seconds left until `time_s`; negative once it has passed."""
        return self._zero + time_s / self.speed - time.monotonic()

    def wall_at(self, time_s: float) -> datetime:
        """When `time_s` was, by the wall clock as it is set now."""
        return self.wall() + timedelta(seconds=self.until(time_s))
