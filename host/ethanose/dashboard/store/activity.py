"""The record of who did what."""

from typing import NamedTuple

from ethanose.dashboard.store.database import Database


class Deed(NamedTuple):
    time_s: float
    who: str
    what: str  # continues a sentence that begins with `who`
    # A deed is erased together with the unit or the exposure that it names.
    unit: str | None = None
    exposure_id: str | None = None


class Activity:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, deed: Deed) -> None:
        self._database.run("INSERT INTO activity VALUES (?, ?, ?, ?, ?)", *deed)

    def newest(self, limit: int, skip: int = 0) -> list[Deed]:
        query = "SELECT * FROM activity ORDER BY rowid DESC LIMIT ? OFFSET ?"
        return [Deed(*row) for row in self._database.read(query, limit, skip)]
