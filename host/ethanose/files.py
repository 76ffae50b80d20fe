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

    An input may be a file or a folder, such as a data set or a study. None stands for an option
    that was not given.
    """
    sources = [path for path in inputs if path]
    written: set[str] = set()
    for output in filter(None, outputs):
        # Windows and macOS take names that differ only in case for the same file.
        place = os.path.realpath(output).casefold()
        if place in written:
            raise EthanoseError(f"{output}: two outputs have this name; give each its own name")
        written.add(place)
        if output.is_dir():
            raise EthanoseError(f"{output}: is a folder; name a file to write")
        for source in sources if output.exists() else ():
            _check_is_not_read(output, source)


def _check_is_not_read(output: Path, source: Path) -> None:
    if source.is_file() and output.samefile(source):
        raise EthanoseError(
            f"{output}: this command reads that file, and would overwrite it; choose another name"
        )
    if source.is_dir() and output.suffix.lower() not in _RESULT_SUFFIXES:
        inside = {*output.resolve().parents, *Path(os.path.normpath(output.absolute())).parents}
        linked = (each for each in source.rglob("*") if each.is_symlink() and each.exists())
        if any(place.samefile(each) for each in (source, *linked) for place in (output, *inside)):
            raise EthanoseError(
                f"{output}: is part of {source}, which this command reads, and would be "
                "overwritten; choose another name"
            )
