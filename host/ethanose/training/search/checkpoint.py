"""Finished searches on disk, so that an interrupted training resumes."""

import time
from pathlib import Path

import msgspec

from ethanose.errors import EthanoseError
from ethanose.files import replacing
from ethanose.training.search.genetic import Search

_VERSION = 1
_SAVE_EVERY_S = 10  # what a power cut or a kill can lose


class _Header(msgspec.Struct):
    version: int


class _Contents(_Header):
    runs: dict[str, list[Search]]


class Checkpoint:
    """The finished searches of one run, in order; with no path they are kept in memory only.

    One file holds any number of runs, each under a key that stands for its data and settings.
    """

    def __init__(self, path: Path | None, key: str):
        self._path = path
        self._contents = _read(path) if path and path.exists() else _Contents(_VERSION, {})
        self.searches = self._contents.runs.setdefault(key, [])
        self._saved, self._saved_s = len(self.searches), time.monotonic()

    def add(self, search: Search) -> None:
        self.searches.append(search)
        if time.monotonic() - self._saved_s > _SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        if self._path and len(self.searches) > self._saved:
            with replacing(self._path) as draft:
                draft.write_bytes(msgspec.json.encode(self._contents))
        self._saved, self._saved_s = len(self.searches), time.monotonic()


def _read(path: Path) -> _Contents:
    try:
        data = path.read_bytes()
        if msgspec.json.decode(data, type=_Header).version > _VERSION:
            raise EthanoseError(
                f"{path}: saved by a newer Ethanose; upgrade, or delete it to search afresh"
            )
        return msgspec.json.decode(data, type=_Contents)
    except (OSError, msgspec.DecodeError) as error:
        raise EthanoseError(
            f"{path}: the saved searches cannot be read ({error}); delete it to search afresh"
        ) from error
