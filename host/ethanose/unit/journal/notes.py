"""What the unit remembers from one drive to the next, in its journal."""

import logging
from collections.abc import Mapping
from typing import TypeVar

import msgspec

log = logging.getLogger(__name__)
T = TypeVar("T")

INTERRUPTED = "if_interrupted"  # the `cleared` that an open alert still needs


def memory(simulated: bool) -> str:
    """The detector's memory. A mock's clean air must never be taken for the car's."""
    return "mock_memory" if simulated else "memory"


def last_swab(simulated: bool) -> str:
    return "mock_last_swab" if simulated else "last_swab"


def recall(notes: Mapping[str, bytes], name: str, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(notes.get(name, b"null"), type=kind | None)
    except (msgspec.DecodeError, UnicodeDecodeError, TypeError) as error:
        log.warning("the journal's %s cannot be read (%s), so it starts afresh", name, error)
        return None
