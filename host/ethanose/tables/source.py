"""Opening a saved file, whether plain, gzipped or a workbook, as lines of UTF-8."""

import gzip
import io
import logging
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.tables.limits import MAX_LINE_BYTES, check_size

_BLOCK = 1 << 20
_FILLED_CELL = re.compile(rb'[<:]c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def read_lines(path: Path) -> bytes:
    """Return the file's text with `\\n` line ends. Of a workbook, the fullest sheet, with tabs."""
    try:
        check_size(path, path.stat().st_size)
        if path.suffix.lower() == ".xlsx":
            return _sheet(path)
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        # A serial cable can garble a byte. That should spoil one line, not the whole file.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            return _within_limits(path, file)
    except (EOFError, zlib.error, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0]
        raise EthanoseError(f"{path}: is damaged ({cause}); save it again") from error
    except OSError as error:
        raise EthanoseError(f"{path}: cannot be read ({error.strerror or error})") from error


def _within_limits(path: Path, file: io.TextIOBase) -> bytes:
    text, lines = io.BytesIO(), 0
    while block := file.read(_BLOCK):
        whole_lines = (block + file.readline(MAX_LINE_BYTES + 1)).encode()
        ends = np.flatnonzero(np.frombuffer(whole_lines, np.uint8) == ord("\n"))
        too_long = np.diff(ends, prepend=-1, append=len(whole_lines)) > MAX_LINE_BYTES + 1
        if too_long.any():
            raise EthanoseError(
                f"{path}: line {lines + too_long.argmax() + 1} is over {MAX_LINE_BYTES} bytes "
                "long; save one row a line"
            )
        text.write(whole_lines)
        lines += len(ends)
        check_size(path, text.tell(), lines)
    return text.getvalue()


def _sheet(path: Path) -> bytes:
    try:
        import fastexcel
    except ImportError:  # the Pi's installer leaves it out
        raise EthanoseError(f"{path}: save it as CSV, or `pip install fastexcel`") from None
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(part.file_size for part in archive.infolist()))
        _check_extent(path, archive)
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


def _check_extent(path: Path, archive: zipfile.ZipFile) -> None:
    """fastexcel sets memory aside for every cell up to the furthest one, and aborts the process if
    there is too little. It cannot say beforehand how far a sheet reaches, so this looks."""
    rows = 0
    for name in (name for name in archive.namelist() if "worksheets/" in name):
        lowest = widest = (b"A", b"1")
        with archive.open(name) as sheet:
            tail = b""
            while block := sheet.read(_BLOCK):
                cells, tail = _FILLED_CELL.findall(tail + block), block[-200:]
                lowest = max([lowest, *cells[-1:]], key=lambda cell: int(cell[1]))
                widest = max([widest, *dict(cells).items()], key=lambda cell: _column(cell[0]))
        rows += int(lowest[1])
        try:
            check_size(path, 0, rows, _column(widest[0]))
        except EthanoseError:
            corners = " and ".join(b"".join(cell).decode() for cell in sorted({lowest, widest}))
            raise EthanoseError(
                f"{path}: a sheet is too large to read, because it reaches to cell {corners}; "
                "delete any stray cell that lies far from the table"
            ) from None


def _column(letters: bytes) -> int:
    return sum(26**place * (code - ord("A") + 1) for place, code in enumerate(letters[::-1]))
