"""Any saved table, whatever saved it. Every reader in the product builds on this one."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ethanose.errors import EthanoseError
from ethanose.tables import logs, numbers, objects, prefixes, times, zones
from ethanose.tables.grid import (
    Floats,
    Grid,
    Ints,
    is_quoted,
    measure,
    single_spaced,
    spare_cells,
    split,
    split_numbers,
)
from ethanose.tables.layout import SPACES, find_layout, find_separator, is_value, plain_name
from ethanose.tables.limits import check_table
from ethanose.tables.source import read_lines

STAMP = "received"  # the column made from a terminal's time prefixes
_HEAD_LINES = 120


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of text under plain names, without the title and the empty rows."""

    path: Path
    cells: pl.DataFrame
    headings: dict[str, str]  # as written, by plain name; empty if the file has no header
    lines: Ints  # (rows,) in the file, from 1
    spare: Ints  # (rows,) 1 where a row has too many cells, -1 where it has too few
    decimal_mark: str | None

    @property
    def columns(self) -> list[str]:
        return self.cells.columns

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Table":
        picked = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        picked = np.flatnonzero(picked) if picked.dtype == bool else picked
        cells, lines, spare = self.cells[picked], self.lines[picked], self.spare[picked]
        return replace(self, cells=cells, lines=lines, spare=spare)

    def find(self, *names: str) -> str | None:
        """Return the first of these columns that exists, whatever its case, spaces and brackets."""
        known = {key(column): column for column in reversed(self.columns)}
        return next((known[key(name)] for name in names if key(name) in known), None)

    def require(self, *names: str) -> str:
        if column := self.find(*names):
            return column
        raise EthanoseError(
            f"{self.path}: has no column named {names[0]}; its columns are {listed(self.columns)}"
        )

    def error(self, row: int, problem: str) -> EthanoseError:
        return EthanoseError(f"{self.path}, line {self.lines[row]}: {problem}")

    def text(self, column: str) -> list[str]:
        return self.cells[column].cast(pl.String).str.normalize("NFC").fill_null("").to_list()

    def is_numeric(self, column: str) -> bool:
        """Tell whether most of the column's filled cells are numbers. Times are not."""
        some = numbers.sample(self.cells[column])
        return 2 * sum(map(is_value, some)) > len(some) and not times.written_as(self.cells[column])

    def unit(self, column: str) -> str:
        """Return the unit that is typed after the numbers, such as `v` for `1.25 V`."""
        return plain_name(numbers.unit_in_cells(self.cells[column]))

    def numbers(self, column: str, lenient: bool = False) -> Floats:
        """Read numbers. An empty cell is NaN. Other text is an error, or also NaN if `lenient`."""
        try:
            values = numbers.to_numbers(self.cells[column], self.decimal_mark)
        except numbers.Ambiguous as doubt:
            problem = "may hold thousands or decimals; write such numbers as 1234 or as 1.234"
            raise self._bad_cell(doubt.row, column, problem) from None
        return self._checked(column, values.to_numpy(), "is not a number", lenient)

    def seconds(
        self,
        column: str,
        unit: str | None = None,
        day_first: bool | None = None,
        lenient: bool = False,
        zone: str | None = "UTC",
    ) -> Floats:
        """Read a column of times. Dates give Unix time; times of day count from the first midnight.

        Plain numbers are in `unit` (a key of `times.UNITS_S`), or else in the unit that the cells
        or the heading name, or else in seconds. A date that states no UTC offset of its own is
        local time in `zone`, which may be `zones.THIS_COMPUTER`. If `zone` is None it is refused.
        """
        if times.written_as(self.cells[column]) is None:
            unit = unit or times.UNIT_WORDS.get(self.unit(column)) or times.unit_in_name(column)
            seconds, local = times.from_numbers(self.numbers(column, lenient), column, unit)
        else:
            try:
                seconds, local = times.from_text(self.cells[column], day_first)
            except numbers.Ambiguous as doubt:
                problem = "may have the day or the month first; write dates as 2026-03-14"
                raise DateOrderError(self._bad_cell(doubt.row, column, problem)) from None
            seconds = self._checked(column, seconds, "is not a time", lenient)
        if len(rows := np.flatnonzero(local)):
            seconds[rows] = self._in_zone(column, rows, seconds[rows], zone)
        return seconds

    def _in_zone(self, column: str, rows: Ints, wall_s: Floats, zone: str | None) -> Floats:
        if zone is None:
            problem = (
                'has no UTC offset; add one, or name the zone: timezone = "Europe/Zurich" in a '
                "study's study.toml, or else --timezone"
            )
            raise self._bad_cell(rows[0], column, problem)
        try:
            return zones.to_unix(wall_s, zone)
        except numbers.Ambiguous as doubt:
            problem = (
                f"is in doubt, because clocks in the zone '{zone}' changed at that time; add its "
                "UTC offset or, if all rows have the same one, give that as the time zone, as in "
                "+02:00"
            )
            raise self._bad_cell(rows[doubt.row], column, problem) from None

    def flags(self, column: str, lenient: bool = False) -> Floats:
        """Read yes, true and 1 as 1, and no, false and 0 as 0. An empty cell is NaN."""
        values = numbers.to_flags(self.cells[column]).to_numpy()
        return self._checked(column, values, "is neither yes nor no", lenient)

    def unreadable(self, column: str, values: Floats) -> Ints:
        """List the rows in which something is written, but `values` has no number."""
        rows = np.flatnonzero(~np.isfinite(values))
        return rows[~numbers.is_missing(self.cells[column].gather(rows)).to_numpy()]

    def _checked(self, column: str, values: Floats, problem: str, lenient: bool) -> Floats:
        if not lenient and len(rows := self.unreadable(column, values)):
            raise self._bad_cell(rows[0], column, f"{problem}; correct it or empty the cell")
        return np.where(np.isinf(values), np.nan, values)

    def _bad_cell(self, row: int, column: str, problem: str) -> EthanoseError:
        return self.error(row, f"{str(self.cells[column][int(row)])[:40]!r} in {column} {problem}")


class DateOrderError(EthanoseError):
    """Dates such as 03/04/2026, which `day_first` settles."""


def key(name: str) -> str:
    """Reduce a name to what its spellings have in common, so that `CH 0` matches `ch0`."""
    return plain_name(name).replace("_", "")


def listed(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(name[:30] for name in names[:16]) + (", ..." if len(names) > 16 else "")


def read_table(path: Path | str, header: bool = True, compact: bool = False) -> Table:
    """Read separated text, a serial log, JSON lines, `.gz` or `.xlsx`.

    Without a header in the file the columns are `column1`, `column2`... `header=False` looks for
    none, and keeps every row that holds something. `compact` keeps a table of nothing but numbers
    as numbers, which loses their spelling: `text` then gives 7.0 for 007.
    """
    path = Path(path)
    text = read_lines(path)
    if not text or text.isspace():
        raise EthanoseError(f"{path}: is empty; save it again")
    if text[:200].count(b"\0") > len(text[:200]) / 4:
        raise EthanoseError(f"{path}: is not UTF-8 text; save it as CSV UTF-8 or .xlsx")
    if text.startswith(b"```"):  # copied with its code fence
        text = re.sub(rb"(?m)^```.*", b"", text)
    text = prefixes.without_colours(text)
    text, stamps = prefixes.take_prefixes(text, _head(text)) if header else (text, None)
    try:
        grid, separator = _grid(path, text, header, compact)
    except csv.Error as error:
        raise EthanoseError(f"{path}: a quoted cell runs on ({error}); close its quotes") from error
    grid = objects.with_objects_as_columns(path, grid)
    names = distinct_names(grid.headings or [""] * grid.cells.width)
    cells = grid.cells.rename(dict(zip(grid.cells.columns, names, strict=True)))
    empty = cells.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
    if stamps is not None and STAMP not in names:
        cells = cells.with_columns(stamps.gather(grid.lines - 1).alias(STAMP))
    head = cells.select(pl.col(pl.String)).head(_HEAD_LINES)
    mark = numbers.decimal_mark(cell for column in head for cell in column.drop_nulls())
    headings = dict(zip(names, grid.headings, strict=True)) if grid.headings else {}
    mark = mark or ("," if separator == ";" else None)
    table = Table(path, cells, headings, grid.lines, grid.spare, mark)
    return table[~empty] if empty.any() else table


def _head(text: bytes) -> list[str]:
    """Return the first lines that hold something, with the empty ones between them."""
    head = re.match(rb"(?:\s*+[^\n]*+){0,%d}" % _HEAD_LINES, text)
    return head[0].decode().split("\n") if head else []


def _grid(path: Path, text: bytes, header: bool, compact: bool) -> tuple[Grid, str]:
    head = _head(text)
    if grid := objects.read_json_lines(path, text, head) or logs.read_sentences(text):
        return grid, ""
    text = objects.quote_objects(text, head)
    separator = find_separator(_head(text))
    spaced = text
    if separator == SPACES:
        text = single_spaced(text)
    quoted = is_quoted(text, separator)
    if not quoted and b'"' in text:
        text = text.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
        quoted = is_quoted(text, separator)
    layout = find_layout(_head(text), separator, quoted, header)
    # Where spaces separate, a banner such as `Sensor ready` looks like a header for `MQ3: 212`.
    may_be_pairs = header and (layout.headings is None or separator == SPACES)
    if may_be_pairs and (grid := logs.read_pairs(path, spaced, head)):
        return grid, ""
    check_table(path, text, layout.width)
    lines, widths = measure(text, separator, quoted)
    first = int(np.searchsorted(lines, layout.first_row))
    spare = spare_cells(widths[first:], layout.width)
    any_wider = bool((widths[first:] > layout.width).any())
    cells = None
    # With `;` comes the decimal comma, and 1.300 may be a thousand and three hundred.
    if compact and not (quoted or any_wider or separator == ";"):
        cells = split_numbers(text, separator, layout.first_row, layout.width)
    if cells is None or len(cells) != len(spare):
        cells = split(text, separator, quoted, layout.width + any_wider)[first:]
    if any_wider:
        spare[cells.drop_in_place(cells.columns[-1]).is_not_null().to_numpy()] = 1
    return Grid(layout.headings, cells, lines[first:] + 1, spare), separator


def distinct_names(headings: list[str]) -> list[str]:
    """Give each heading a plain name, with a number after it if the name is taken."""
    names: list[str] = []
    seen: Counter[str] = Counter()
    for number, heading in enumerate(headings, 1):
        name = base = plain_name(heading) or f"column{number}"
        while name in seen:
            seen[base] += 1
            name = f"{base}_{seen[base]}"
        seen[name] += 1
        names.append(name)
    return names
