"""Reading lines on which each number follows its name, as in `ch0:212,ch1:187`."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from ethanose.tables.grid import Grid, most_match, spare_cells, split_lines
from ethanose.tables.limits import check_table
from ethanose.tables.times import STAMP

# Commas between digits belong to the number, so that `1,06` is never cut down to 1.
_NUMBER = r"[-+]?[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?"
_UNIT = r"(?: ?(?:m?V|[kK]?(?:[oO]hms?|Ω)|m?s|°?[CF]|ppm)\b| ?%)?"
_LABEL = re.compile(rf"([^\W\d][\w ()%°-]{{0,40}}?) *[:=]\s*{_NUMBER}(?![\d:]){_UNIT}")
# ESPHome logs each reading as a sentence, among lines about many other things.
_SENTENCE = (
    r"'(?<name>[^']+)'(?::\s+Sending\s+state|\s+>>)\s+"
    rf"(?<value>{_NUMBER}|nan)\s*(?<unit>\S*)(?:\s+with|\s*$)"
)


def read_sentences(text: bytes) -> Grid | None:
    """Read an ESPHome log as a table with one reading a row."""
    if b"': Sending state " not in text and b"' >> " not in text:
        return None
    cells = split_lines(text).str.extract_groups(_SENTENCE).struct.unnest()
    spare = np.zeros(len(cells), np.int8)
    grid = Grid(cells.columns, cells, np.arange(len(cells)) + 1, spare)
    return grid if cells["value"].count() else None


def read_pairs(path: Path, text: bytes, head: list[str]) -> Grid | None:
    """Read `name:value` pairs. One sample may run over several lines."""
    found = [_LABEL.findall(line) for line in head]
    counts = Counter(label for labels in found for label in labels)
    repeats = any(len(set(each)) < len(each) for each in found[1:-1])
    # A time at the start of a line has colons too. If it is still there, it is a table's column.
    if repeats or most_match(f"^{STAMP}", head) or not most_match(_LABEL.pattern, head):
        return None
    most = max(counts.values())
    usual = {label for label in counts if 2 * counts[label] >= most}
    order = [label for each in sorted(found, key=len, reverse=True) for label in each]
    labels = [label for label in dict.fromkeys(order) if label in usual]
    check_table(path, text, len(labels))
    cells = split_lines(text).to_frame("line")
    cells = cells.select(
        pl.col("line")
        .str.extract(rf"(?:^|[^0-9A-Za-z_]){pl.escape_regex(label)} *[:=]\s*({_NUMBER}{_UNIT})")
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
