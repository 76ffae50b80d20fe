"""Where a recording came from, as its file states it.

Each fact is the heading of an empty column, such as `unit_id=van-7`. A heading is text, so a
spreadsheet keeps it exactly, where it would turn a cell that holds 007 into 7. It also stays
with the file when rows are sorted or deleted.
"""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ethanose.errors import EthanoseError

_FACT = re.compile(r"(simulated|unit[_ ]id|dose[_ ]ppm) *= *(.+)", re.IGNORECASE)
_SIMULATED_PREFIX = "simulated-"  # version 0.1.0 marked a simulated file by its name alone


class Origin(NamedTuple):
    """The fields of `Recording` that describe the whole file."""

    simulated: bool = False
    unit_id: str | None = None
    dose_ppm: float | None = None

    def headings(self) -> list[str]:
        facts = self._asdict() | {"simulated": "yes" if self.simulated else None}
        return [f"{name}={value}" for name, value in facts.items() if value is not None]


def read_origin(path: Path, headings: Mapping[str, str]) -> tuple[Origin, list[str]]:
    """Return the origin that a file states, and the names of the columns that state it."""
    found = {name: fact for name, text in headings.items() if (fact := _FACT.fullmatch(text))}
    facts = {fact[1].lower().replace(" ", "_"): fact[2] for fact in found.values()}
    simulated = facts.get("simulated", "no").lower() not in ("no", "false", "0")
    origin = Origin(
        simulated or path.name.startswith(_SIMULATED_PREFIX),
        facts.get("unit_id"),
        _dose_ppm(path, facts["dose_ppm"]) if "dose_ppm" in facts else None,
    )
    return origin, list(found)


def _dose_ppm(path: Path, text: str) -> float:
    try:
        dose_ppm = float(text)
    except ValueError:
        dose_ppm = math.nan
    if not 0 <= dose_ppm < math.inf:
        raise EthanoseError(
            f"{path}: its heading gives the dose as {text[:40]!r}; write it as in dose_ppm=52.5"
        )
    return dose_ppm
