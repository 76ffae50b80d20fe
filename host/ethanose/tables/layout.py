"""Finding the table in a text: its separator, its header and its first row."""

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from ethanose.tables.damage import is_damaged
from ethanose.tables.numbers import MISSING
from ethanose.tables.times import kind_of

SPACES = " "
_SEPARATORS = "\t;,|"  # a comma comes after those that make room for decimal commas
_TYPICAL_ROWS = 30
# A number, perhaps after a label or before a unit.
_VALUE = re.compile(
    r"(?:[^\W\d][\w ]*[:=]\s*)?[-+\u2212(]?[.,]?\d[\d\s.,:/'+\-TZeE]*\)?(?:\s?[^\d\s]{1,5})?",
    re.IGNORECASE,
)
# The words of which units are made, as in km/h or m/s^2.
_UNITS = {"s", "sec", "ms", "min", "h", "hh", "mm", "ss", "v", "mv", "vdc", "counts", "ohm", "kohm"}
_UNITS |= {"c", "f", "degc", "degf", "pct", "rh", "ppm", "pa", "hpa", "kpa", "bar", "hz", "bpm"}
_UNITS |= {"g", "mg", "m", "km", "kmh", "kph", "mph", "s2", "1", "2", "deg", "rad", "rpm", "l"}
_SYMBOLS = str.maketrans({"ω": "ohm", "%": " pct ", "μ": "u", "#": " no "})


@dataclass(frozen=True)
class Layout:
    headings: list[str] | None
    width: int
    first_row: int  # lines above it are the title and the header


def plain_name(heading: str) -> str:
    """Turn a heading into a name: `Time (s)` becomes `time_s`, and `R1 [kΩ]` `r1_kohm`."""
    text = unicodedata.normalize("NFKC", heading.lstrip("# ")).casefold().translate(_SYMBOLS)
    return "_".join(re.findall(r"[^\W_]+", text))


def is_value(cell: str) -> bool:
    return len(cell) < 80 and bool(_VALUE.fullmatch(cell) or kind_of(cell))


def find_separator(head: list[str]) -> str:
    """Choose the separator from the last lines of `head`, which are furthest from any title."""
    lines = [re.sub(r'"[^"]*"', "_", line) for line in head if line.strip()][-_TYPICAL_ROWS:]
    counts = {mark: sum(mark in line for line in lines) for mark in _SEPARATORS}
    most = max(counts.values())
    if 3 * most < len(lines):
        return SPACES
    # A tab that only pads another separator is not the separator.
    counts["\t"] = sum(bool(re.search(r"(?:^|[^;,|\t])\t", line)) for line in lines)
    return next(mark for mark in _SEPARATORS if 2 * counts[mark] > most or mark == "|")


def find_layout(head: list[str], separator: str, quoted: bool, header: bool) -> Layout:
    """Find the header and the first row among `head`, the first lines of the file."""
    rows = _rows(head, separator, quoted)
    if not header or not rows:
        return Layout(None, max(map(len, rows.values()), default=1), 0)
    typical = list(rows.values())[-_TYPICAL_ROWS:]
    with_values = [row for row in typical if any(map(is_value, row))] or typical
    widths = Counter(map(len, with_values))
    width = max(widths, key=lambda each: (widths[each], each))
    typical = [row for row in with_values if len(row) == width]
    valued = [
        column
        for column in range(width)
        if 2 * sum(is_value(row[column]) for row in typical) >= len(typical)
    ]

    def values_in(row: list[str]) -> int:
        return sum(is_value(row[column]) for column in valued if column < len(row))

    def is_data(row: list[str]) -> bool:
        words = sum(
            row[column].casefold() not in MISSING and not is_value(row[column])
            for column in valued
            if column < len(row)
        )
        return values_in(row) > words and 2 * len(row) > width

    data = [line for line, row in rows.items() if is_data(row)]
    whole = [rows[line] for line in data[-_TYPICAL_ROWS:]]
    damaged = [line for line, row in rows.items() if line not in data and is_damaged(row, whole)]
    # Details such as `Rate,2` can come before the header and look like data. So any row of words
    # may be the header, if it comes before the first row of data that is as full.
    names = {
        line: len(set(row) - {""})
        for line, row in rows.items()
        if 3 * values_in(row) <= len(valued) and line not in data + damaged and not _is_units(row)
    }
    names = {
        line: count
        for line, count in names.items()
        if 2 * count > len(valued) and (separator != SPACES or len(rows[line]) == width)
    }
    full = [line for line in data if sum(map(bool, rows[line])) >= max(names.values(), default=0)]
    body = (full or data or [len(head)])[0]
    above = [line for line in names if line < body]
    if not above:
        # Damaged rows belong to the table, so that its reader can report them.
        return Layout(None, width, min(data + damaged) if data else 0)
    # A banner can have more words than the header, but not above the columns that hold data. A
    # row of data can have as many, but they end like the cells below them, as `.csv` does.
    endings = [
        {row[at][-4:] for row in map(rows.__getitem__, data) if at < len(row)}
        for at in range(width)
    ]

    def headings_in(row: list[str]) -> int:
        pairs = zip(row, endings, strict=False)
        return len(
            {cell for cell, below in pairs if any(below) and cell[-4:] not in below} - {*MISSING}
        )

    line = max(above, key=lambda at: (headings_in(rows[at]), bool(data) * at, names[at], -at))
    headings, first_row = rows[line], line + 1
    first_row += sum(heading.count("\n") for heading in headings)
    if len(headings) > width == sum(map(bool, headings)):  # lined up with two tabs
        headings = list(filter(None, headings))
    if _is_units(units := rows.get(first_row, [])):
        units = units + [""] * len(headings)
        headings = [_with_unit(*pair) for pair in zip(headings, units, strict=False)]
        first_row += 1
    return Layout(headings, len(headings), first_row)


def _rows(head: list[str], separator: str, quoted: bool) -> dict[int, list[str]]:
    """Return the rows that hold something, each under the line on which it starts."""
    reader = csv.reader(
        (line + "\n" for line in head),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    rows, line = {}, 0
    for row in reader:
        # A JSON object is data, never a heading, so a number stands in for it.
        cells = ["0" if cell.lstrip().startswith('{"') else cell.strip().strip('"') for cell in row]
        if any(cells):
            rows[line] = cells
        line = reader.line_num
    return rows


def _is_units(row: list[str]) -> bool:
    units = [
        set(plain_name(cell).split("_")) <= _UNITS or cell[0] in "([°"
        for cell in row
        if plain_name(cell)
    ]
    return bool(units) and all(units) and not any(map(is_value, row))


def _with_unit(heading: str, unit: str) -> str:
    """Add the unit to a heading, unless it already ends in it, as `speed_kmh` does in km/h."""
    words = plain_name(heading).split("_")
    endings = ["".join(words[start:]) for start in range(1, len(words) + 1)]
    return heading if plain_name(unit).replace("_", "") in endings else f"{heading} {unit}"
