"""The live bars, and the instruction under them, that `record` and the tests with alcohol show."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ethanose.cures import health_name
from ethanose.detection import Floats, FrontEnd, Health, State
from ethanose.unit.sensor_socket import Tick

_CLEAN_ROWS, _RECENT_ROWS = 20, 5  # medians, so that one bad sample moves neither


class Ratios:
    """Each sensor's conductance over what it was when `hold` was called."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._rows: deque[Floats] = deque(maxlen=_CLEAN_ROWS)
        self._clean: Floats | None = None

    @property
    def ready(self) -> bool:
        return len(self._rows) == _CLEAN_ROWS

    def add(self, tick: Tick) -> None:
        self._rows.append(self._front_end.log_conductance(np.array(tick.reading.counts), "counts"))

    def hold(self) -> None:
        self._clean = self._median(_CLEAN_ROWS)

    def now(self) -> list[float]:
        """NaN before `hold`, and for a sensor that gives nothing."""
        recent = self._median(_RECENT_ROWS)
        return np.exp(recent - (np.nan if self._clean is None else self._clean)).tolist()

    def _median(self, rows: int) -> Floats:
        return np.ma.median(np.ma.masked_invalid(list(self._rows)[-rows:]), axis=0).filled(np.nan)


Show = Callable[[Tick, Sequence[str], str, str], None]


@contextmanager
def panel(title: str, keys: str, front_end: FrontEnd) -> Iterator[Show]:
    """Yield `show(tick, a note for each sensor, status, instruction)`.

    Without a terminal it prints each new instruction and nothing else.
    """
    console, said = Console(), ""
    with Live(console=console, auto_refresh=False, transient=True) as live:

        def show(tick: Tick, notes: Sequence[str], status: str, instruction: str) -> None:
            nonlocal said
            state = tick.state
            fault = tick.reading.fault or state.fault or ""
            if not console.is_terminal:
                if (line := f"{instruction} {fault}".strip()) != said:
                    console.out(line, highlight=False)
                said = line
                return
            mock = " (simulated)" if state.simulated else ""
            word = "alcohol vapour" if state.state is State.ALCOHOL else state.state
            lines = (
                Text.assemble((title + mock, "bold"), f"  {status}"),
                _bars(tick, notes, front_end.top_count),
                Text.assemble(f"Detector: {word.replace('_', ' ')}  ", (fault, "bold red")),
                Text(f"\n{instruction}", "bold"),
                Text(keys, "dim"),
            )
            live.update(Group(*lines), refresh=True)

        yield show


def times(ratio: float) -> str:
    return "" if math.isnan(ratio) else f"{ratio:.1f}x"


def minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))


def _bars(tick: Tick, notes: Sequence[str], top_count: int) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(no_wrap=True)
    table.add_column(ratio=1)
    table.add_column(justify="right", width=len(str(top_count)))
    table.add_column(width=22, no_wrap=True)
    for sensor, count, note in zip(tick.state.sensors, tick.reading.counts, notes, strict=True):
        known, working = not math.isnan(count), sensor.health is Health.OK
        colour = "cyan" if working else "red"
        table.add_row(
            Text(f"{sensor.name} {sensor.place}"),
            ProgressBar(top_count + 1, count if known else 0, complete_style=colour),
            f"{count:.0f}" if known else "-",
            Text.assemble(note, ("" if working else f" {health_name(sensor.health)}", "red")),
        )
    return table
