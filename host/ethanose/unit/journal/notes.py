"""What the unit remembers from one drive to the next. Each note is a name and some JSON."""

import logging
from collections.abc import Mapping
from typing import TypeVar

import msgspec

log = logging.getLogger(__name__)
T = TypeVar("T")

NOTHING = b"null"
OWNER = "owner"  # the unit whose journal this is
LAST_RUN = "last_run"  # what was known of the time at the last save

# By topic, the message that the next start must send if the power fails now.
UNFINISHED = {
    "alerts": "if_interrupted",
    "evidence": "unfinished_evidence",
    "drives": "unfinished_drive",
}


def memory(simulated: bool) -> str:
    """The detector's memory. A mock's clean air must never be taken for the car's."""
    return "mock_memory" if simulated else "memory"


def circuit(simulated: bool) -> str:
    """The settings' [circuit] when that memory was saved."""
    return "mock_circuit" if simulated else "circuit"


def last_swab(simulated: bool) -> str:
    return "mock_last_swab" if simulated else "last_swab"


# These describe one set of sensors, so they do not go with a card into another unit.
OF_THE_SENSORS = [
    note(simulated) for note in (memory, circuit, last_swab) for simulated in (False, True)
]


def recall(notes: Mapping[str, bytes], name: str, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(notes.get(name) or NOTHING, type=kind | None)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        log.warning("the journal's %s cannot be read (%s), so it starts afresh", name, error)
        return None
