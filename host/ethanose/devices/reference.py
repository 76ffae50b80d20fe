"""The divider from the sensors' supply to the ADC's eighth input."""

from ethanose.detection import FrontEnd

CHANNEL = 7
DIVIDER_KOHM = (10.0, 10.0)  # top, bottom: full scale is 6.6 V, so a high supply shows too

_LEAST_V = 2.0  # below this, the input is taken to be grounded
_STEADY_COUNTS = 8
_ECHO_COUNTS = 32


class Reference:
    """Finds out whether the divider is fitted. Once it has been seen, losing it is a fault."""

    def __init__(self, front_end: FrontEnd) -> None:
        top, bottom = DIVIDER_KOHM
        self.count_v = front_end.reference_v / 2**front_end.bits * (top + bottom) / bottom
        self.fitted = False

    def notice(self, *trials: tuple[float, float]) -> None:
        """Each trial is another input's count, then the eighth's, read straight after it.

        An unconnected input copies the one before it, whereas the divider holds its own level.
        """
        counts = [count for _, count in trials]
        self.fitted |= (
            min(counts) * self.count_v > _LEAST_V
            and max(counts) - min(counts) <= _STEADY_COUNTS
            and any(abs(count - before) > _ECHO_COUNTS for before, count in trials)
        )

    def supply_v(self, count: float) -> float | None:
        return count * self.count_v if self.fitted else None
