"""Reading cells as numbers, and as yes or no."""

import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

MISSING = ("", "-", "--", "n/a", "na", "#n/a", "nan", "null", "none", "unavailable", "unknown")
_YES = ("yes", "y", "true", "t", "x", "alcohol", "ja", "oui", "si", "sí", "wahr", "vrai")
_NO = ("no", "n", "false", "f", "clean", "clear", "nein", "non", "falsch", "faux")
_LABEL = r"^[^\W\d][\w ]*[:=]\s*"
_UNIT = re.compile(r"\d\s*([^\d\s.,()+-]{1,6})$")
_SAMPLE = 50


class Ambiguous(Exception):
    """The cell in this row can be read in two ways."""

    def __init__(self, row: int) -> None:
        self.row = row


def _only_decimal(mark: str) -> str:
    """Return a pattern for a number in which `mark` cannot be separating thousands."""
    other = "[.]" if mark == "," else ","
    return (
        rf"^[-+]?(?:\d*[{mark}](?:\d{{1,2}}|\d{{4,}})|(?:0|\d{{4,}})[{mark}]\d+"
        rf"|\d*[{mark}]\d+[eE][-+]?\d+|\d{{1,3}}(?:{other}\d{{3}})+[{mark}]\d+)$"
    )


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that these cells show beyond doubt, if there is exactly one."""
    text = "\n".join(cells)
    marks = [mark for mark in ".," if mark in text and re.search(_only_decimal(mark), text, re.M)]
    return marks[0] if len(marks) == 1 else None


def is_missing(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.to_lowercase().is_in(MISSING).fill_null(True)


def sample(cells: pl.Series) -> list[str]:
    """Pick about 50 filled cells from all along a column."""
    filled = cells.drop_nulls()
    spread = filled.gather_every(len(filled) // _SAMPLE + 1).cast(pl.String).to_list()
    return [cell for cell in spread if cell.lower() not in MISSING]


def unit_in_cells(cells: pl.Series) -> str:
    """Return the unit typed after most of the numbers, as in `1.25 V`, or an empty string."""
    found = (_UNIT.search(cell[-20:]) for cell in sample(cells))
    units = Counter(match[1] if match else "" for match in found)
    return max(units, key=units.__getitem__, default="")


def to_numbers(cells: pl.Series, file_mark: str | None) -> pl.Series:
    """Give null where a cell is no number. `file_mark` is the decimal mark seen in the file."""
    if cells.dtype.is_numeric():
        return cells
    if file_mark == ",":
        plain = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        settled = not cells.str.contains(".", literal=True).any()
    else:
        plain, settled = cells.cast(pl.Float64, strict=False), True
    if settled and plain.null_count() == cells.null_count():
        return plain
    if settled:  # a banner among a million numbers must not slow them all
        odd = (plain.is_null() & cells.is_not_null()).arg_true()
        if not cells.gather(odd).str.contains(",", literal=True).any():
            return plain.scatter(odd, _spelled(cells.gather(odd), unit_in_cells(cells), file_mark))
    return _spelled(cells, unit_in_cells(cells), file_mark)


def _spelled(cells: pl.Series, unit: str, file_mark: str | None) -> pl.Series:
    text = cells.str.replace(_LABEL, "").str.strip_suffix(unit).str.strip_chars()
    quick = text.cast(pl.Float64, strict=False)
    if file_mark != "," and quick.null_count() == cells.null_count():
        return quick
    text = (
        text.str.normalize("NFKC")
        .str.replace("\u2212", "-", literal=True)
        .str.replace(r"^\((.*)\)$|^(.*)-$", "-${1}${2}")
        .str.replace_all(r"[ '\u2019](\d{3})\b", "$1")
    )
    decimal = {mark: text.str.contains(_only_decimal(mark)).fill_null(False) for mark in ".,"}
    shown = [mark for mark in decimal if decimal[mark].any()]
    mark = shown[0] if len(shown) == 1 else None if shown else file_mark
    grouped = {
        each: text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}(?:[{each}]\d{{3}})+$").fill_null(False)
        for each in ".,"
    }
    if mark is None and grouped[","].any():
        raise Ambiguous(grouped[","].arg_true()[0])
    with_comma = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    with_point = text.str.replace_all(",", "", literal=True)
    comma = decimal[","] | ((grouped[","] | grouped["."]) & (mark == ","))
    point = decimal["."] | (grouped[","] & (mark == "."))
    return with_comma.zip_with(comma, with_point.zip_with(point, text)).cast(
        pl.Float64, strict=False
    )


def to_flags(cells: pl.Series) -> pl.Series:
    """Give 1 for yes, 0 for no, and null where a cell says neither."""
    if cells.dtype.is_numeric():
        return cells.set(~cells.is_in([0.0, 1.0]).fill_null(False), None)
    meanings = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
    for word in cells.drop_nulls().unique():
        if number := re.fullmatch(r"([01])(?:[.,]0*)?(?:e[-+]?0+)?", word.lower()):
            meanings[word.lower()] = float(number[1])
    return cells.str.to_lowercase().replace_strict(meanings, default=None, return_dtype=pl.Float64)
