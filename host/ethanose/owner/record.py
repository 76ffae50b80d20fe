"""Guiding an owner through one labelled recording."""

import itertools
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from ethanose.detection import FrontEnd, State
from ethanose.devices.source import portable_samples, recording_unit, stack
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import UnitState
from ethanose.owner.panel import Ratios, minutes, panel, times
from ethanose.owner.probe import Probe
from ethanose.recordings.writer import RecordingWriter
from ethanose.simulation.drive import SIMULATED_MARK
from ethanose.unit.sensor_socket import Tick

LEAD_S = 120.0  # of settled clean air, which is the baseline for what follows
EXPOSURE_S, AFTER_S = 600.0, 300.0
ENOUGH = 8  # recordings
_START_S = 10.0  # a Nano takes two to boot
_SHORTEST_S = 5.0  # one window
_MARKS_APART_S = 3.0  # so that a key held down, or pressed twice, marks once
_SYNC_EVERY_S = 10.0  # each sample reaches the system at once; this is for a power cut


class Take:
    """The labels of one `clean` or `alcohol` recording, and what the owner should do next."""

    def __init__(self, kind: str, length_s: float) -> None:
        self.kind, self.length_s = kind, length_s
        self.elapsed_s = self.alcohol_s = 0.0
        self.alcohol = self.marked = self.alerted = False
        self.settled_s: float | None = None
        self._marked_s = -math.inf

    @property
    def done(self) -> bool:
        return self.elapsed_s >= self.length_s

    def step(self, elapsed_s: float, state: State, pressed: bool) -> None:
        self.alcohol_s += self.alcohol * (elapsed_s - self.elapsed_s)
        self.elapsed_s = elapsed_s
        self.alerted |= state is State.ALCOHOL
        if self.settled_s is None and state in (State.CLEAR, State.ALCOHOL):
            self.settled_s = elapsed_s
        if pressed and self.kind == "alcohol" and elapsed_s - self._marked_s >= _MARKS_APART_S:
            self.alcohol, self.marked, self._marked_s = not self.alcohol, True, elapsed_s

    @property
    def instruction(self) -> str:
        since_s = self.elapsed_s - self._marked_s
        if self.kind == "clean":
            return "Keep drinks, sanitiser and washer fluid away. Use the fan and heater as usual."
        if self.alcohol and since_s < min(EXPOSURE_S, self.length_s / 3):
            return "Onset marked. Leave the drink open."
        if self.alcohol:
            return "Take the drink out and open the windows. After two minutes, press SPACE."
        if self.marked and since_s < AFTER_S:
            return "Marked as aired. Let the sensors recover."
        if self.marked:
            return "That is enough. Press Q to finish."
        if self.settled_s is None:
            return "Keep the drink sealed: the sensors are warming up."
        if self.elapsed_s - self.settled_s < min(LEAD_S, self.length_s / 5):
            return "Keep the drink sealed: recording clean air first."
        return "Open the drink, and press SPACE as you do."


def recorded(folder: Path, kind: str) -> int:
    return len(list(folder.glob(f"*{kind}-[0-9]*.csv")))


def record(probe: Probe, folder: Path, take: Take, typed: Callable[[], str]) -> Iterator[str]:
    """Record until the time is up, Q or Ctrl-C. Yields what there is to say of the result."""
    first = _first_reading(probe.ticks)
    if probe.link and take.kind == "alcohol":
        probe.link.declare_test()
    path = next_path(folder, take.kind, first.state.simulated)
    writer = _open_recording(path, first.state, probe.front_end)
    failure = None
    try:
        with writer, suppress(KeyboardInterrupt):
            ticks = itertools.chain([first], probe.ticks)
            _guide(ticks, first.time_s, probe.front_end, path, writer, take, typed)
    except EthanoseError as error:
        failure = error
    except OSError as error:
        failure = EthanoseError(f"{path}: stopped early ({error.strerror}); check the disk")
    yield from _conclude(path, take)
    if failure:
        raise failure


def _open_recording(path: Path, state: UnitState, front_end: FrontEnd) -> RecordingWriter:
    """A new file that says which unit made it. Give it `portable_samples`."""
    sensors = [sensor.name for sensor in state.sensors]
    return RecordingWriter(
        path,
        sensors,
        recording_unit(front_end),
        simulated=state.simulated,
        unit_id=state.unit,
    )


def _guide(
    ticks: Iterator[Tick],
    start_s: float,
    front_end: FrontEnd,
    path: Path,
    writer: RecordingWriter,
    take: Take,
    typed: Callable[[], str],
) -> None:
    keys = "Q finishes" if take.kind == "clean" else "SPACE marks the onset and the end; Q finishes"
    ratios, synced_s, held = Ratios(front_end), 0.0, False
    with panel(f"Recording {path}", keys, front_end) as show, path.open("ab") as same_file:
        for tick in ticks:
            pressed = set(typed().lower())
            take.step(tick.time_s - start_s, tick.state.state, bool(pressed & set(" \r\n")))
            if take.done or "q" in pressed:
                return
            samples = portable_samples(stack([tick.time_s], [tick.reading]), front_end)
            writer.write(samples, np.array([take.alcohol]))
            if take.elapsed_s - synced_s >= _SYNC_EVERY_S:
                os.fsync(same_file.fileno())
                synced_s = take.elapsed_s
            ratios.add(tick)
            if not held and (take.marked or take.settled_s is not None):
                ratios.hold()
                held = True
            label = "alcohol" if take.alcohol else "clean"
            status = f"{minutes(take.elapsed_s)} of {minutes(take.length_s)}, label: {label}"
            show(tick, [times(ratio) for ratio in ratios.now()], status, take.instruction)


def _first_reading(ticks: Iterator[Tick]) -> Tick:
    """No file is made before this, so that a wrong port leaves no empty one behind."""
    problem, give_up_s = "the source gave no samples", math.inf
    for tick in ticks:
        if not all(map(math.isnan, tick.reading.counts)):
            return tick
        problem = tick.reading.fault or problem
        give_up_s = min(give_up_s, tick.time_s + _START_S)
        if tick.time_s >= give_up_s:
            break
    raise EthanoseError(problem)


def next_path(folder: Path, kind: str, simulated: bool) -> Path:
    """Recordings are numbered rather than dated, because a Pi's clock is often wrong."""
    taken = (
        re.search(r"(?:clean|alcohol|dose)-(\d+)\.csv", path.name) for path in folder.glob("*")
    )
    number = 1 + max((int(found[1]) for found in taken if found), default=0)
    return folder / f"{SIMULATED_MARK * simulated}{kind}-{number:03}.csv"


def _conclude(path: Path, take: Take) -> Iterator[str]:
    if take.elapsed_s < _SHORTEST_S:
        path.unlink()
        yield "Stopped within seconds, so nothing was kept."
        return
    if take.kind == "alcohol" and not take.alcohol_s:
        # Every row says clean. If a drink was opened after all, that would teach the wrong thing.
        aside = path.rename(path.with_name(f"{path.name}.unmarked"))
        yield f"No onset was marked, so it is kept out of the data set, as {aside}"
        return
    labelled = f", {minutes(take.alcohol_s)} of it alcohol" if take.alcohol_s else " of clean air"
    yield f"Saved {path}: {minutes(take.elapsed_s)}{labelled}."
    if take.kind == "clean" and take.alerted:
        yield "The detector saw alcohol vapour in it. If there really was some, delete the file."
    clean, alcohol = recorded(path.parent, "clean"), recorded(path.parent, "alcohol")
    yield f"{path.parent} has {clean} clean and {alcohol} alcohol recordings."
    if clean:
        yield f'To train your own model, on a laptop: train-ga "{path.parent}" --out model.json'
    if clean + alcohol < ENOUGH:
        yield f"Training is best with {ENOUGH} recordings or more, made on different days."
