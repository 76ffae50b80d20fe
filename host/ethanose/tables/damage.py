"""Telling a damaged row of data from a header.

A serial log often begins in the middle of a line, or with line noise. Such a row holds few values,
just as a header does, so it has to be recognised by what is left of it.
"""

import re

from ethanose.tables.numbers import MISSING

# A terminal that reads Latin-1 shows noise as letters such as ÿ. No name consists of those alone.
_LETTER = r"[^\W\d_\x80-\xff]"
_NOISE = r"[\ufffd\x00-\x08\x0b-\x1f\x7f]"  # U+FFFD stands for a byte that was not UTF-8


def is_damaged(row: list[str], whole_rows: list[list[str]]) -> bool:
    """Tell whether `row` is garbled, or is only the end of a row like one of `whole_rows`."""
    telling = [cell for cell in row if re.search(rf"\d|{_LETTER}|{_NOISE}|[ÿþ]", cell)]
    if 2 * sum(map(_could_be_a_name, telling)) <= len(telling):
        return True
    return any(_is_end_of(row, whole) for whole in whole_rows)


def _could_be_a_name(cell: str) -> bool:
    """A name starts with a letter or holds a word. Noise may precede it, but not fill it."""
    text = re.sub(r"^[\W_\x80-\xff]+", "", cell)
    letters, noise = (len(re.findall(pattern, text)) for pattern in (_LETTER, _NOISE))
    return letters > 2 * noise and bool(re.search(rf"^{_LETTER}|{_LETTER}{{3}}", text))


def _is_end_of(row: list[str], whole: list[str]) -> bool:
    """Compare the rows from their last cells backwards, taking any two numbers for the same."""

    def shape(cell: str) -> str:
        return re.sub(r"\d+", "0", cell)

    if len(row) > len(whole):
        return False
    cut, *rest = whole[-len(row) :]
    return shape(cut).endswith(shape(row[0])) and all(
        cell.casefold() in MISSING or shape(cell) == shape(below)
        for cell, below in zip(row[1:], rest, strict=True)
    )
