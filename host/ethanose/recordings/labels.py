"""Which rows of a recording have alcohol."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ethanose.detection import Floats
from ethanose.errors import EthanoseError
from ethanose.recordings.columns import columns_option
from ethanose.recordings.hints import Hints, unsettled
from ethanose.tables.grid import Ints
from ethanose.tables.table import Table, key, listed


def label_column(table: Table, hints: Hints) -> str | None:
    if hints.label:
        return table.require(hints.label)
    column = table.find("alcohol")
    if column is None or "alcohol" in map(key, hints.sensors) or table.cells[column].count() == 0:
        return None
    numbers = table[:1000].numbers(column, lenient=True)
    if not hints.alcohol and ((numbers > 0) & (numbers != 1)).mean() > 0.5:
        cause = "its alcohol column holds readings, where a recording has labels"
        raise unsettled(table, cause, columns_option(table, **{column: "alcohol_level"}))
    return column


def read_labels(
    table: Table, column: str, hints: Hints, kept: Ints, readings: Floats
) -> NDArray[np.bool_]:
    """Return a label for every row of the table. Only the `kept` rows need to have one."""
    rows = table if len(kept) == len(table) else table[kept]
    flags = _by_name(rows, column, hints.alcohol) if hints.alcohol else _yes_or_no(rows, column)
    if np.isnan(flags).any():
        flags = _filled(flags, np.isfinite(readings[kept]).sum(axis=1) == 0)
    for row in np.flatnonzero(np.isnan(flags))[:1]:
        raise rows.error(row, f"{column} is empty; write yes or no on every row")
    alcohol = np.zeros(len(table), bool)
    alcohol[kept] = flags == 1
    return alcohol


def _yes_or_no(rows: Table, column: str) -> Floats:
    flags = rows.flags(column, lenient=True)
    for row in rows.unreadable(column, flags)[:1]:
        raise rows.error(
            row,
            f"{rows.text(column)[row][:40]!r} in {column} is neither yes nor no; correct it, or "
            "name the labels that mean alcohol with `ethanose import --alcohol`",
        )
    return flags


def _by_name(rows: Table, column: str, alcohol: tuple[str, ...]) -> Floats:
    words = rows.cells[column].str.to_lowercase()
    flags = words.is_in([word.lower() for word in alcohol])
    if not flags.any():
        raise EthanoseError(
            f"{rows.path}: {column} is never {listed(alcohol)}; give --alcohol some of "
            f"{listed(words.drop_nulls().unique().sort().to_list())}"
        )
    return flags.cast(pl.Float64).to_numpy()


def _filled(flags: Floats, unmeasured: NDArray[np.bool_]) -> Floats:
    """Fill in an empty label if the labels on both sides agree, or if the row has no reading.

    A column that never says no is left alone, because there an empty cell may well mean no.
    """
    known = pl.Series(flags).fill_nan(None)
    before, after = known.fill_null(strategy="forward"), known.fill_null(strategy="backward")
    agree = (before == after).fill_null(False).to_numpy() & (flags == 0).any()
    return np.where(agree | unmeasured, before.fill_null(after).to_numpy(), flags)
