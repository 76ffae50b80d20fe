"""Storing samples: each exposure's evidence, and the whole drives that the owner asked for."""

import zlib
from itertools import groupby
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ethanose.dashboard.history.curves import Curve, progress_of
from ethanose.dashboard.history.exposures import Exposure, Progress
from ethanose.dashboard.store.database import Database
from ethanose.dashboard.store.exposures import Exposures
from ethanose.messaging.payloads import EvidencePart, RecordingPart, Row

P = TypeVar("P", EvidencePart, RecordingPart)
_LIVE_PART_S = 300  # live rows are gathered in parts of this length
# True of a group of rows if they include the last part, and every one before it.
_WHOLE = "max(iif(last, part, -1)) + 1 = count(*)"


class Parts:
    """Samples that were deleted are not kept when they come again."""

    def __init__(self, database: Database, exposures: Exposures) -> None:
        self._database, self._exposures = database, exposures

    def add_evidence(self, part: EvidencePart, now_s: float) -> None:
        key = part.unit, part.exposure_id
        with self._database.transaction() as db:
            if self._exposures.is_gone(*key):
                return
            self._put("evidence", part.exposure_id, part, now_s)
            if self._is_whole(*key):
                db.execute(
                    "DELETE FROM parts WHERE kind = 'live' AND (unit, subject) = (?, ?)", key
                )
            if exposure := self._exposures.get(*key):
                during = [row for row in part.rows if row.time_s >= exposure.onset_s]
                self.advance(*key, progress_of(part.sensors, during))

    def add_live(self, heard: EvidencePart, now_s: float) -> None:
        """Keep rows from live windows, until the unit's own copy has arrived."""
        unit, exposure_id = key = heard.unit, heard.exposure_id
        with self._database.transaction():
            if self._exposures.is_gone(*key) or self._is_whole(*key):
                return
            for number, rows in groupby(heard.rows, lambda row: int(row.time_s // _LIVE_PART_S)):
                before = self._get(EvidencePart, unit, "live", exposure_id, f"part = {number}")
                kept = before[0].rows if before and _names(before[0]) == _names(heard) else ()
                part = replace(heard, part=number, rows=(*kept, *rows))
                self._put("live", exposure_id, part, now_s)

    def advance(self, unit: str, exposure_id: str, progress: Progress) -> None:
        with self._database.transaction():
            if exposure := self._exposures.get(unit, exposure_id):
                self._exposures.save(replace(exposure, progress=exposure.progress.then(progress)))

    def curve(self, exposure: Exposure) -> Curve | None:
        """None if no rows have arrived. Live rows fill in where the unit's own are missing."""
        unit, exposure_id = key = exposure.unit, exposure.id
        own = [each for each in self._get(EvidencePart, unit, "evidence", exposure_id) if each.rows]
        spans_s = [(each.rows[0].time_s, each.rows[-1].time_s) for each in own]

        def is_missing(row: Row) -> bool:
            return not any(first <= row.time_s <= last for first, last in spans_s)

        live = self._get(EvidencePart, unit, "live", exposure_id)
        live = [replace(each, rows=tuple(filter(is_missing, each.rows))) for each in live]
        parts = [each for each in live if each.rows] + own
        parts = [each for each in parts if _names(each) == _names(parts[-1])]
        return Curve(exposure, parts, self._is_whole(*key)) if parts else None

    def add_recording(self, part: RecordingPart, now_s: float) -> None:
        with self._database.transaction():
            if not self._database.was_deleted("recording", part.unit, part.boot_id):
                self._put("recording", part.boot_id, part, now_s)

    def recordings(self) -> list[tuple[str, str]]:
        """The unit and the boot id of each fetched drive that has arrived whole."""
        query = "SELECT unit, subject FROM parts WHERE kind = 'recording' GROUP BY 1, 2"
        return self._database.read(f"{query} HAVING {_WHOLE}")

    def recording(self, unit: str, boot_id: str) -> list[RecordingPart]:
        return self._get(RecordingPart, unit, "recording", boot_id)

    def _is_whole(self, unit: str, exposure_id: str) -> bool:
        query = f"SELECT {_WHOLE} FROM parts WHERE (unit, kind, subject) = (?, 'evidence', ?)"
        return bool(self._database.run(query, unit, exposure_id)[0][0])

    def _put(self, kind: str, subject: str, part: P, now_s: float) -> None:
        payload = zlib.compress(msgspec.json.encode(part), 3)
        row = part.unit, kind, subject, part.part, part.last, now_s, payload
        self._database.run("INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def _get(self, type_: type[P], unit: str, kind: str, subject: str, only: str = "1") -> list[P]:
        where = f"(unit, kind, subject) = (?, ?, ?) AND {only}"
        query = f"SELECT payload FROM parts WHERE {where} ORDER BY part"
        rows = self._database.run(query, unit, kind, subject)
        return [msgspec.json.decode(zlib.decompress(payload), type=type_) for (payload,) in rows]


def _names(part: EvidencePart) -> list[str]:
    return [sensor.name for sensor in part.sensors]
