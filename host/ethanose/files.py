"""Writing files without losing what is already on the disk."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ethanose.errors import EthanoseError

# Models and reports. No command reads these as part of a folder, so a second run may replace the
# ones that the first run saved there.
_RESULT_SUFFIXES = (".html", ".htm", ".json", ".model", ".safetensors", ".joblib")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to; it takes the place of `path` only if the block succeeds."""
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise EthanoseError(f"{path}: cannot be written ({error.strerror or error})") from error


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse outputs that would destroy an input or each other. Call it before any work starts.

    An output that could not be written is refused too, because the work would be lost with it.
    An input may be a file or a folder, such as a data set or a study. None stands for an option
    that was not given.
    """
    sources = [path for path in inputs if path]
    files = {_identity(path) for path in sources if path.is_file()}
    folders = [path for path in sources if path.is_dir()]
    written: set[str] = set()
    for output in filter(None, outputs):
        # Windows and macOS take names that differ only in case for the same file.
        place = os.path.realpath(output).casefold()
        if place in written:
            raise EthanoseError(f"{output}: two outputs have this name; give each its own name")
        written.add(place)
        _check_writable(output)
        if output.exists() and _identity(output) in files:
            raise EthanoseError(
                f"{output}: this command reads that file, and would overwrite it; choose another "
                "name"
            )
        if output.exists() and output.suffix.lower() not in _RESULT_SUFFIXES:
            for folder in folders:
                _check_is_outside(output, folder)


def _check_writable(output: Path) -> None:
    if output.exists() and not output.is_file():
        kind = "a folder" if output.is_dir() else "a device or a pipe"
        raise EthanoseError(f"{output}: is {kind}; name a file to write")
    folder = next(each for each in output.absolute().parents if each.exists())
    if not folder.is_dir():
        raise EthanoseError(f"{output}: cannot be written, as {folder} is a file; name a folder")
    if not os.access(folder, os.W_OK):
        raise EthanoseError(
            f"{output}: cannot be written, as you may not write in {folder}; choose another folder"
        )


def _check_is_outside(output: Path, folder: Path) -> None:
    """A folder also holds whatever its symbolic links lead to."""
    links = (path for path in folder.rglob("*") if path.is_symlink() and path.exists())
    held = {_identity(path) for path in (folder, *links)}
    if any(_identity(path) in held for path in (output, *output.resolve().parents)):
        raise EthanoseError(
            f"{output}: is part of {folder}, which this command reads, and would be overwritten; "
            "choose another name"
        )


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
