"""What terminals and serial monitors save: time prefixes, `name:value` pairs, JSON lines."""

import io
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from ethanose.tables.grid import Grid, spare_cells
from ethanose.tables.source import check_shape

# Arduino IDE `23:59:50.000 -> `, PlatformIO `23:59:50.000 > `, Tera Term `[2026-03-14 23:59:50] `.
_STAMP = r"(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:\.\d+)?"
_PREFIX = rf"^(?:\[({_STAMP})\]|({_STAMP}) -?>) ?"
_NUMBER = r"[-+]?[0-9]+(?:[.][0-9]+)?(?:[eE][-+]?[0-9]+)?"
_UNIT = r"(?: ?(?:m?V|[kK]?(?:[oO]hms?|Ω)|m?s|°?[CF]|ppm)\b| ?%)?"
_LABEL = re.compile(rf"([^\W\d][\w ()%°-]{{0,40}}?) *[:=]\s*{_NUMBER}(?![\d:]){_UNIT}")
_JSON_BATCH_BYTES = 10_000_000


def _most(pattern: str, head: list[str]) -> bool:
    lines = [line for line in head if line.strip()]
    return 2 * sum(bool(re.search(pattern, line)) for line in lines) > len(lines)


def _lines(text: bytes) -> pl.Series:
    return pl.read_lines(text).to_series()


def _joined(lines: pl.Series) -> bytes:
    return lines.str.join("\n").cast(pl.Binary).item() + b"\n"


def take_stamps(text: bytes, head: list[str]) -> tuple[bytes, pl.Series | None]:
    """The text without the terminal's time prefixes, and the prefix of each line."""
    if not _most(_PREFIX, head):
        return text, None
    lines = _lines(text)
    stamps = lines.str.extract(_PREFIX, 0).str.strip_chars("[] ->")
    return _joined(lines.str.replace(_PREFIX, "")), stamps


def single_spaced(text: bytes) -> bytes:
    """Columns lined up with spaces, as columns with one space between them."""
    return _joined(_lines(text).str.strip_chars().str.replace_all(r"\s{2,}|\t", " "))


def read_pairs(path: Path, text: bytes, head: list[str]) -> Grid | None:
    """Lines such as `ch0:212,ch1:187`. A sample may run over several lines."""
    found = [_LABEL.findall(line) for line in head]
    counts = Counter(label for labels in found for label in labels)
    if not _most(_LABEL.pattern, head) or any(len(set(each)) < len(each) for each in found[1:-1]):
        return None
    most = max(counts.values())
    usual = {label for label in counts if 2 * counts[label] >= most}
    order = [label for each in sorted(found, key=len, reverse=True) for label in each]
    labels = [label for label in dict.fromkeys(order) if label in usual]
    check_shape(path, text.count(b"\n"), len(labels))
    cells = _lines(text).to_frame("line")
    cells = cells.select(
        pl.col("line")
        .str.extract(rf"(?:^|[^0-9A-Za-z_]){pl.escape_regex(label)} *[:=][ \t]*({_NUMBER}{_UNIT})")
        .alias(str(column))
        for column, label in enumerate(labels)
    ).with_row_index("row", 1)
    if not any(usual <= set(each) for each in found):
        sample = pl.col("0").is_not_null().cum_sum().alias("sample")
        cells = cells.group_by(sample, maintain_order=True).agg(pl.all().drop_nulls().first())
        cells = cells.drop("sample")
    lines = cells["row"].cast(pl.Int64).to_numpy()
    cells = cells.drop("row")
    widths = cells.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    return Grid(labels, cells, lines, spare_cells(widths.astype(np.int64), len(labels)))


def read_json_lines(path: Path, text: bytes, head: list[str]) -> Grid | None:
    """One object a line. An object inside it gives columns of its own."""
    if re.match(rb"\s*\[\s*\{", text):  # one array: its records count as lines
        with suppress(msgspec.DecodeError, RecursionError):
            text = msgspec.json.Encoder().encode_lines(msgspec.json.decode(text))
            head = text[: 1 << 16].decode(errors="replace").split("\n")
    if not _most(r"^\s*\{", head):
        return None
    keys = list(dict.fromkeys(key for line in head for key in _flat(line.encode())))
    if not keys:
        return None
    check_shape(path, text.count(b"\n"), len(keys))
    cells = _decoded(text, keys) if _is_flat(head) else None
    if cells is None:
        file = io.BytesIO(text)
        batches = iter(lambda: file.readlines(_JSON_BATCH_BYTES), [])
        schema = dict.fromkeys(keys, pl.String)
        cells = pl.concat(pl.from_dicts(map(_flat, each), schema=schema) for each in batches)
    # A garbled object stays as text, so that it is reported and not taken for an empty line.
    lines = _lines(text)
    garbled = pl.all_horizontal(pl.all().is_null()) & lines.str.contains(r'\{"')
    cells = cells.with_columns(pl.when(garbled).then(lines).otherwise(pl.first()).alias(keys[0]))
    return Grid(keys, cells, np.arange(len(cells)) + 1, np.zeros(len(cells), np.int8))


def _is_flat(head: list[str]) -> bool:
    return not any("[" in line or line.count("{") > 1 for line in head)


def _decoded(text: bytes, keys: list[str]) -> pl.DataFrame | None:
    """The quick way, which one garbled line defeats."""
    lines = _lines(text).str.strip_chars()
    whole = lines.set(~(lines.str.starts_with("{") & lines.str.ends_with("}")), "{}")
    try:
        return pl.read_ndjson(_joined(whole), schema=dict.fromkeys(keys, pl.String))
    except pl.exceptions.PolarsError:
        return None


def _flat(line: bytes) -> dict[str, object]:
    flat: dict[str, object] = {}
    with suppress(msgspec.DecodeError, RecursionError):
        for key, value in _decode(line).items():
            if isinstance(value, dict):
                flat |= {name: str(each) for name, each in value.items() if each is not None}
            elif isinstance(value, list):
                flat |= {f"{key}{n}": str(each) for n, each in enumerate(value) if each is not None}
            elif value is not None:
                flat[key] = str(value)
    return flat


_decode = msgspec.json.Decoder(dict).decode
