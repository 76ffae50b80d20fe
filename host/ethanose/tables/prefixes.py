"""Removing what a terminal or a logger writes before each line: the time, a level and tags."""

import re
from collections import Counter

import polars as pl

from ethanose.tables.grid import joined, most_match, split_lines
from ethanose.tables.layout import SPACES, find_separator
from ethanose.tables.times import STAMP

# Tera Term and ESPHome write `[23:59:50]`, and the Arduino IDE `23:59:50.000 -> `.
_MARKED = rf"^(?:\[{STAMP}\]|{STAMP} -?>)"
# CoolTerm and Python's logging write the time and then only a gap. So does a plain table.
_NAMED = r"[^\W\d][\w ]*[:=]"
_BARE = rf'^(?>{STAMP})(?::|:?\s+)[^\s,;]|^"?(?>{STAMP})"?[,;\t] *"?{_NAMED}'
_LEVEL = r"(?:[\w.]+(?: +- +| \| |:| +))?(?:DEBUG|INFO|WARN(?:ING)?|ERROR)\b(?::[\w.]+:)?"
_TAG = r"\[[A-Za-z_][^\]]*\]"
_GAP = r"(?:[\s:|]|-?>|- )*"
_PREFIX = rf'^(?:[\["]?{STAMP}[\]"]?[,;]?{_GAP})?'
_PREFIX += rf"(?:(?:{_TAG}|{_LEVEL}){_GAP})*"
_COLOUR = re.compile(rb"(?:\x1b|\\033)\[[0-9;]*m")


def without_colours(text: bytes) -> bytes:
    return _COLOUR.sub(b"", text) if b"\x1b" in text or b"\\033" in text[:4096] else text


def take_prefixes(text: bytes, head: list[str]) -> tuple[bytes, pl.Series | None]:
    """Return the text without its lines' prefixes, and the time in each prefix, if any."""
    timed = most_match(_MARKED, head) or (most_match(_BARE, head) and not _time_is_a_column(head))
    if not timed and not most_match(rf"^(?:{_TAG}|{_LEVEL})", head):
        return text, None
    lines = split_lines(text)
    stamps = lines.str.extract(rf'^[\["]?{STAMP}', 0).str.strip_chars('["') if timed else None
    return joined(lines.str.replace(_PREFIX, "")), stamps


def _time_is_a_column(head: list[str]) -> bool:
    """Tell a table whose first column is the time from lines that a logger has stamped."""
    separator = find_separator(head)
    stamped = [line for line in head if re.match(_BARE, line)]
    others = [line for line in head if not re.match(_BARE, line)]
    if separator == "\t":
        has_heading = any("\t" in line.strip() for line in others)
        return has_heading or all(re.search(r"\t.*\t[-+\d.,]+\s*$", line) for line in stamped)

    def width(line: str) -> int:
        return len(line.split(separator.strip() or None))

    usual = Counter(map(width, stamped)).most_common(1)[0][0]
    # Any banner could have as many words as a line such as `10:00:00 MQ3: 212`.
    is_prose = separator == SPACES and most_match(_NAMED, stamped)
    return not is_prose and usual in map(width, others)
