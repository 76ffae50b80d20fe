"""Separated text as a grid of cells, each row with its line in the file."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
_NEWLINE, _QUOTE = ord("\n"), ord('"')
_BLOCK = 1 << 19


@dataclass(frozen=True)
class Grid:
    headings: list[str] | None
    cells: pl.DataFrame  # text without outer spaces; null where empty
    lines: Ints  # from 1
    spare: Ints  # 1 where a row has too many cells, -1 where it has fewer than most rows


def split_lines(text: bytes) -> pl.Series:
    return pl.read_lines(text).to_series()


def joined(lines: pl.Series) -> bytes:
    return lines.str.join("\n").cast(pl.Binary).item() + b"\n"


def most_match(pattern: str, lines: list[str]) -> bool:
    """Tell whether the pattern is found in over half of the lines that hold something."""
    filled = [line for line in lines if line.strip()]
    return 2 * sum(bool(re.search(pattern, line)) for line in filled) > len(filled)


def single_spaced(text: bytes) -> bytes:
    """Leave one space between columns that were lined up with several."""
    return joined(split_lines(text).str.strip_chars().str.replace_all(r"\s{2,}|\t", " "))


def is_quoted(text: bytes, separator: str) -> bool:
    """Tell whether quotes enclose whole cells. If not, they are inch marks or line noise."""
    if b'"' not in text:
        return False
    codes = np.frombuffer(b"\n" + text + b"\n", np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    outside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and bool(np.isin(outside, [_NEWLINE, _QUOTE, ord(separator)]).all())


def measure(text: bytes, separator: str, quoted: bool) -> tuple[Ints, Ints]:
    """Return each row's line, counted from 0, and its number of cells. polars gives neither."""
    if not text.endswith(b"\n"):
        text += b"\n"
    ends, marks = [], []
    lines_before, marks_before, inside = 0, 0, False
    for start in range(0, len(text), _BLOCK):
        codes = np.frombuffer(text[start : start + _BLOCK], np.uint8)
        newlines = np.flatnonzero(codes == _NEWLINE)
        is_mark, is_end = codes == ord(separator), np.ones(len(newlines), bool)
        if quoted:
            within = np.logical_xor.accumulate(codes == _QUOTE) ^ inside
            is_mark, is_end, inside = is_mark & ~within, ~within[newlines], within[-1]
        places = np.flatnonzero(is_mark)
        ends.append((lines_before + np.flatnonzero(is_end)).astype(np.int32))
        marks.append((marks_before + np.searchsorted(places, newlines[is_end])).astype(np.int32))
        lines_before, marks_before = lines_before + len(newlines), marks_before + len(places)
    lines = np.concatenate([np.array([-1], np.int32), *ends])[:-1] + 1
    widths: Ints = np.ediff1d(np.concatenate([np.zeros(1, np.int32), *marks])) + 1
    return lines, widths


def spare_cells(widths: Ints, columns: int) -> Ints:
    """Work out `Grid.spare`. Empty lines look one cell wide, so they do not count as usual."""
    counts = np.bincount(widths, minlength=1)
    counts[: min(2, columns)] = 0
    usual = len(counts) - 1 - int(counts[::-1].argmax())
    return (widths > max(usual, columns)).astype(np.int8) - (widths < min(usual, columns))


def split_numbers(text: bytes, separator: str, first_row: int, width: int) -> pl.DataFrame | None:
    """Read the rows as numbers, which saves memory. Return None if any cell is something else."""
    try:
        return pl.read_csv(
            text,
            has_header=False,
            separator=separator,
            quote_char=None,
            skip_lines=first_row,
            schema={str(column): pl.Float64 for column in range(width)},
        )
    except pl.exceptions.PolarsError:
        return None


def split(text: bytes, separator: str, quoted: bool, width: int) -> pl.DataFrame:
    """Read the rows that `measure` counts as text, each cut or padded to `width` cells."""
    cells = pl.read_csv(
        text,
        has_header=False,
        separator=separator,
        quote_char='"' if quoted else None,
        schema={str(column): pl.String for column in range(width)},
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    )
    padding = " \t\0\xa0" + ("\n" if quoted else '"')
    if text.isascii() and not quoted:
        padding = "".join(mark for mark in padding if mark != separator and mark.encode() in text)
    if not padding:
        return cells
    stripped = pl.all().str.strip_chars(padding)
    return cells.select(pl.when(stripped != "").then(stripped))
