"""A saved file as UTF-8 lines, within the limits."""

import gzip
import io
import logging
import zipfile
import zlib
from pathlib import Path

import numpy as np

from ethanose.errors import EthanoseError

# A week of seven sensors at 2 Hz is 45 MB in 8 columns, with lines of 40 bytes.
MAX_BYTES = 1_000_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 1_000
MAX_LINE_BYTES = 100_000
_BLOCK = 1 << 20


def read_lines(path: Path) -> bytes:
    """The file's text with `\\n` line ends. A workbook's fullest sheet comes with tabs."""
    try:
        _check_size(path, path.stat().st_size)
        if path.suffix.lower() == ".xlsx":
            return _sheet(path)
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        # Serial lines carry noise, which must cost a line and not the file.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            return _within_limits(path, file)
    except (EOFError, zlib.error, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0]
        raise EthanoseError(f"{path}: is damaged ({cause}); save it again") from error
    except OSError as error:
        raise EthanoseError(f"{path}: cannot be read ({error.strerror or error})") from error


def check_shape(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise EthanoseError(f"{path}: has over {MAX_COLUMNS} columns; save one sample a row")
    if rows * columns > MAX_CELLS:
        raise EthanoseError(f"{path}: has over {MAX_CELLS:,} cells; split it into parts")


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise EthanoseError(f"{path}: holds over {MAX_BYTES // 10**6} MB; split it into parts")


def _within_limits(path: Path, file: io.TextIOBase) -> bytes:
    text = io.BytesIO()
    while block := file.read(_BLOCK):
        whole_lines = (block + file.readline(MAX_LINE_BYTES + 1)).encode()
        ends = np.flatnonzero(np.frombuffer(whole_lines, np.uint8) == ord("\n"))
        too_long = np.diff(ends, prepend=-1, append=len(whole_lines)) > MAX_LINE_BYTES + 1
        if too_long.any():
            line = text.getvalue().count(b"\n") + too_long.argmax() + 1
            raise EthanoseError(
                f"{path}: line {line} is over {MAX_LINE_BYTES} bytes long; save one row a line"
            )
        text.write(whole_lines)
        _check_size(path, text.tell())
    return text.getvalue()


def _sheet(path: Path) -> bytes:
    try:
        import fastexcel
    except ImportError:  # the Pi's installer leaves it out
        raise EthanoseError(f"{path}: save it as CSV, or `pip install fastexcel`") from None
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(part.file_size for part in archive.infolist()))
    try:
        book = fastexcel.read_excel(path)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        raise zipfile.BadZipFile(error) from error
    sheet = max(sheets, key=lambda each: each.height * each.width)
    if sum(each.height > 1 for each in sheets) > 1:
        logging.getLogger(__name__).warning("%s: only the sheet %r is read", path, sheet.name)
    text = io.BytesIO()
    if sheet.width:
        sheet.to_polars().write_csv(text, include_header=False, separator="\t")
    return text.getvalue()
