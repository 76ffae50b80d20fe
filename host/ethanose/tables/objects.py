"""Reading JSON objects as columns, whether they fill a line or a cell."""

import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from ethanose.tables.grid import Grid, joined, most_match, split_lines
from ethanose.tables.limits import check_table
from ethanose.tables.numbers import sample

_BATCH_BYTES = 10_000_000
_decode = msgspec.json.Decoder(dict).decode


def read_json_lines(path: Path, text: bytes, head: list[str]) -> Grid | None:
    """Read one object a line, or one array of objects. Objects inside them give columns too."""
    if re.match(rb"\s*\[\s*\{", text):
        with suppress(msgspec.DecodeError, RecursionError):
            text = msgspec.json.Encoder().encode_lines(msgspec.json.decode(text))
            head = text[: 1 << 16].decode(errors="replace").split("\n")
    if not most_match(r"^\s*\{", head):
        return None
    keys = list(dict.fromkeys(key for line in head for key in _flat(line.encode())))
    if not keys:
        return None
    check_table(path, text, len(keys))
    lines = split_lines(text)
    nested = any("[" in line or line.count("{") > 1 for line in head)
    cells = None if nested else _decoded_at_once(lines, keys)
    if cells is None:
        file = io.BytesIO(text)
        batches = iter(lambda: file.readlines(_BATCH_BYTES), [])
        schema = dict.fromkeys(keys, pl.String)
        cells = pl.concat(pl.from_dicts(map(_flat, each), schema=schema) for each in batches)
    # A garbled object stays as text, so that it is reported and not taken for an empty line.
    garbled = pl.all_horizontal(pl.all().is_null()) & lines.str.contains(r'\{"')
    cells = cells.with_columns(pl.when(garbled).then(lines).otherwise(pl.first()).alias(keys[0]))
    return Grid(keys, cells, np.arange(len(cells)) + 1, np.zeros(len(cells), np.int8))


def quote_objects(text: bytes, head: list[str]) -> bytes:
    """Put quotes around an object that ends each line, so that its commas do not split it."""
    if not most_match(r'^[^{"]+\{\s*"[^"].*\}\s*$', head):
        return text
    lines = split_lines(text)
    quoted = lines.str.replace_all('"', '""').str.replace(r"\{.*", '"${0}"')
    return joined(quoted)


def with_objects_as_columns(path: Path, grid: Grid) -> Grid:
    """Replace the first column whose cells are objects by a column for each of their keys."""
    for place, column in enumerate(grid.cells):
        if column.dtype.is_numeric() or not most_match(r"^\{", head := sample(column)):
            continue
        text = joined(column.fill_null("").str.replace_all("\n", " "))
        if inner := read_json_lines(path, text, head):
            headings = list(grid.headings or [""] * grid.cells.width)
            headings[place : place + 1] = inner.headings or []
            outer = grid.cells.get_columns()
            columns = [*outer[:place], *inner.cells, *outer[place + 1 :]]
            cells = pl.DataFrame({str(number): each for number, each in enumerate(columns)})
            return replace(grid, headings=headings, cells=cells)
    return grid


def _decoded_at_once(lines: pl.Series, keys: list[str]) -> pl.DataFrame | None:
    """Let polars decode flat objects, which is quick. Return None if any line is garbled."""
    lines = lines.str.strip_chars()
    whole = lines.set(~(lines.str.starts_with("{") & lines.str.ends_with("}")), "{}")
    try:
        return pl.read_ndjson(joined(whole), schema=dict.fromkeys(keys, pl.String))
    except pl.exceptions.PolarsError:
        return None


def _flat(line: bytes) -> dict[str, str]:
    """Name each value by its own key. Where two share a key, the outer key goes before it."""
    found: list[tuple[str, str, object]] = []
    with suppress(msgspec.DecodeError, RecursionError):
        for key, value in _decode(line).items():
            if isinstance(value, dict):
                found += [(f"{key} ", name, each) for name, each in value.items()]
            elif isinstance(value, list):
                found += [("", f"{key}{number}", each) for number, each in enumerate(value)]
            else:
                found.append(("", key, value))
    uses = Counter(name for _, name, _ in found)
    return {
        outer + name if uses[name] > 1 else name: str(value)
        for outer, name, value in found
        if value is not None
    }
