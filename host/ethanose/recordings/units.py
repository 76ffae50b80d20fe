"""Finding the unit of each sensor's column, and converting it to a recording's unit."""

import numpy as np

from ethanose.detection import Floats, FrontEnd, Unit
from ethanose.errors import EthanoseError
from ethanose.recordings.hints import Hints, unsettled
from ethanose.tables.table import Table, listed

Rows = slice | np.ndarray

# Each way to write a unit, with the unit that a recording uses for it and the divisor into that.
UNITS: dict[str, tuple[Unit, int]] = {
    "counts": ("counts", 1),
    **dict.fromkeys(("v", "vdc", "volt", "volts", "voltage"), ("v", 1)),
    **dict.fromkeys(("mv", "mvdc", "millivolts"), ("v", 1000)),
    **dict.fromkeys(("kohm", "kohms"), ("kohm", 1)),
    **dict.fromkeys(("ohm", "ohms"), ("kohm", 1000)),
}
UNIT_NAMES = {"counts": "ADC counts", "v": "volts", "kohm": "kilo-ohms"}
VOLTS_UP_TO = 5.5  # a 5 V supply and its tolerance
_NOISE_SHARE = 0.01  # of readings may be out of range, as when two run together on a serial line


def split_name(column: str) -> tuple[str, str]:
    """Split a column's name into the sensor's name and the unit, which may be empty."""
    name, _, suffix = column.rpartition("_")
    return (name or suffix, suffix) if suffix in UNITS else (column, "")


def keeping_unit(old: str, new: str) -> str:
    """Return the `new` name of a column, with the unit of the `old` one unless it has its own."""
    suffix = split_name(old)[1]
    return f"{new}_{suffix}" if suffix and not split_name(new)[1] else new


def stated(table: Table, column: str) -> str:
    """Return the unit that a column's heading or cells state, or an empty string."""
    return split_name(column)[1] or table.unit(column)


def is_recording(table: Table) -> bool:
    """In the project's own format, which has `time_s`, a sensor with no unit is in counts."""
    return table.find("time_s") is not None


def convert(table: Table, columns: list[str], values: Floats, judged: Rows, hints: Hints) -> Unit:
    """Convert `values` in place to the unit of a recording, and return that unit."""
    written = {column: stated(table, column) for column in columns}
    for column, suffix in written.items():
        if suffix and suffix not in UNITS:
            raise EthanoseError(
                f"{table.path}: {column} is in {suffix}; log ADC counts, volts or kilo-ohms"
            )
    units = [UNITS[suffix or hints.unit or "counts"] for suffix in written.values()]
    unit = units[0][0]
    if any(each != unit for each, _ in units):
        mixed = listed([f"{c} in {suffix or 'no stated unit'}" for c, suffix in written.items()])
        cause = f"its sensors are not all in one unit ({mixed})"
        raise unsettled(table, cause, "--sensors NAME,NAME,...")
    for column, suffix in written.items():
        if suffix and hints.unit and UNITS[suffix] != UNITS[hints.unit]:
            raise EthanoseError(f"{table.path}: {column} is in {suffix}; leave out --unit")
    if any(divisor != 1 for _, divisor in units):
        values /= [divisor for _, divisor in units]
    if hints.bits:
        _rescale(table, values, _highest(values[judged]), unit, hints.bits)
    elif unit == "counts" and not all(written.values()):
        _check_counts(table, values[judged], told=bool(hints.unit))
    elif hints.unit == "v" and _share_above(values[judged], VOLTS_UP_TO) > _NOISE_SHARE:
        cause = f"its readings reach {_highest(values[judged]):g}, which is too much for volts"
        raise unsettled(table, cause, "--unit mv|kohm|ohm|counts")
    return unit


def _rescale(table: Table, values: Floats, highest: float, unit: Unit, bits: int) -> None:
    if unit != "counts" or highest >= 2**bits:
        raise EthanoseError(
            f"{table.path}: its readings are not the counts of a {bits}-bit ADC; check --bits"
        )
    top = FrontEnd().top_count
    np.minimum(values * ((top + 1) / 2**bits), top, out=values)


def _check_counts(table: Table, values: Floats, told: bool) -> None:
    """Refuse readings that do not look like a 10-bit ADC's. `told` means `--unit counts`."""
    highest = _highest(values)
    if not told and is_recording(table) and highest > VOLTS_UP_TO:
        return
    if not told and (np.floor(values) < values).any():
        cause = "its readings have fractions, and may be volts, resistances or averaged counts"
        raise unsettled(table, cause, "--unit v|mv|kohm|ohm|counts")
    if _share_above(values, FrontEnd().top_count) > _NOISE_SHARE:
        cause = f"its readings reach {highest:g}, which is more than a 10-bit ADC counts"
        raise unsettled(table, cause, "--bits N` or `--unit mv|kohm|ohm")


def _highest(values: Floats) -> float:
    return float(np.fmax.reduce(values, axis=None, initial=0))


def _share_above(values: Floats, limit: float) -> float:
    return int(np.count_nonzero(values > limit)) / max(int(np.isfinite(values).sum()), 1)
