"""How large a table may be. A file past a limit is refused before it can fill the memory."""

from pathlib import Path

from ethanose.errors import EthanoseError

# For scale, a week of seven sensors at 2 Hz is 45 MB in 8 columns, with lines of 40 bytes.
MAX_BYTES = 1_000_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 1_000
MAX_LINE_BYTES = 100_000
SPLIT_IT = "split the file into parts, each with the header"

# Reading takes about this many bytes of memory for each byte, line and cell of a table.
_PER_BYTE, _PER_LINE, _PER_CELL = 4, 120, 24
# A real table needs at most some 300 times its size on disk, even when it is compressed. A file
# that needs more holds next to nothing, such as millions of empty lines.
_MOST_GROWTH = 600
_ALWAYS_ALLOWED_BYTES = 250_000_000


def check_size(path: Path, size: int, lines: int = 0, columns: int = 1) -> None:
    """Refuse a file that unpacks to `size` bytes, `lines` and `columns`, if that is too much."""
    if size > MAX_BYTES:
        raise EthanoseError(f"{path}: holds over {MAX_BYTES // 10**6} MB; {SPLIT_IT}")
    if columns > MAX_COLUMNS:
        raise EthanoseError(f"{path}: has over {MAX_COLUMNS} columns; save one sample a row")
    needed = _PER_BYTE * size + lines * (_PER_LINE + _PER_CELL * columns)
    if needed > max(_ALWAYS_ALLOWED_BYTES, _MOST_GROWTH * path.stat().st_size):
        raise EthanoseError(
            f"{path}: is a small file that unpacks to a huge table, so nearly all of its rows are "
            "empty or alike; save it as plain CSV with only the rows that you need"
        )
    if lines * columns > MAX_CELLS:
        raise EthanoseError(f"{path}: has over {MAX_CELLS:,} cells; {SPLIT_IT}")


def check_table(path: Path, text: bytes, columns: int) -> None:
    """Refuse text that would be too much once each line has `columns` cells."""
    check_size(path, len(text), text.count(b"\n"), columns)
