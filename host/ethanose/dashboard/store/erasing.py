"""Deleting: one exposure, one unit, or all that is older than the retention period.

Rows go in small batches, so that alerts and pages never wait long for the file. A hash of each id
stays behind, so that a message which the unit or the broker repeats is not stored again.
"""

import math
import time
from collections.abc import Callable

import msgspec

from ethanose.dashboard.store.database import Database
from ethanose.dashboard.store.drives import Drives
from ethanose.dashboard.store.exposures import Exposures
from ethanose.dashboard.store.schema import mark

BATCH = 100
_PAUSE_S = 0.002  # Python's locks are not fair, so a waiting thread needs a moment to take its turn


class _Ids(msgspec.Struct):
    id: str
    boot_id: str


_read_ids = msgspec.json.Decoder(list[tuple[_Ids, float]]).decode


class Eraser:
    def __init__(self, database: Database, exposures: Exposures, drives: Drives) -> None:
        self._database, self._exposures, self._drives = database, exposures, drives
        self._log_holds_deleted = False

    def exposure(self, unit: str, exposure_id: str) -> None:
        self._repeat([lambda: self._some_exposures("unit = ? AND id = ?", unit, exposure_id)])

    def bar_unit(self, unit: str, boot_id: str) -> None:
        """Note that a unit was removed during or after this drive, before its data is erased."""
        self._mark([("unit", unit), ("drive", unit, boot_id)])

    def unit(self, unit: str) -> None:
        self._repeat(self._steps("unit = ?", "unit = ?", unit))
        self._database.run("DELETE FROM units WHERE name = ?", unit)
        self._log_holds_deleted = True
        self.finish()

    def finish(self) -> None:
        """Wipe what was erased from the log too, unless that has been done."""
        if self._log_holds_deleted:
            self._log_holds_deleted = False
            if not self._database.wipe_log():
                self._log_holds_deleted = True

    def older_than(self, time_s: float, for_s: float) -> bool:
        """Work for about `for_s` seconds. Returns whether anything was erased."""
        return self._repeat(self._steps("received_s < ?", "time_s < ?", time_s), for_s)

    def count_older_than(self, time_s: float) -> tuple[int, int]:
        """How many exposures and how many drives `older_than` would erase."""
        query = "SELECT count(*) FROM {} WHERE received_s < ?1"
        both = f"SELECT ({query.format('exposures')}), ({query.format('drives')})"
        return self._database.read(both, time_s)[0]

    def _steps(self, where: str, where_in_activity: str, value: object) -> list[Callable[[], int]]:
        return [
            lambda: self._some_exposures(where, value),
            lambda: self._some_drives(where, value),
            lambda: self._some_parts(where, value),
            lambda: len(self._delete_some("activity", where_in_activity, "unit", value)),
        ]

    def _repeat(self, steps: list[Callable[[], int]], for_s: float = math.inf) -> bool:
        deadline, erased = time.monotonic() + for_s, False
        for step in steps:
            while time.monotonic() < deadline:
                with self._database.transaction():
                    if not step():
                        break
                erased = True
                time.sleep(_PAUSE_S)
        # Wiping the log is slow and holds up readers, so a long job does it once, at its end.
        self._log_holds_deleted |= erased
        if time.monotonic() < deadline:
            self.finish()
        return erased

    def _some_exposures(self, where: str, *values: object) -> int:
        rows = self._delete_some("exposures", where, "unit, id, alerts, waiting", *values)
        for unit, exposure_id, stored, waiting in rows:
            alerts = [alert for alert, _ in _read_ids(stored)]
            boot_id = alerts[0].boot_id
            # The drive's own recording holds the exposure's curve too.
            marks = [("exposure", unit, exposure_id), ("recording", unit, boot_id)]
            self._mark([*marks, *(("alert", unit, alert.id) for alert in alerts)])
            subjects = {"live": exposure_id, "evidence": exposure_id, "recording": boot_id}
            for kind, subject in subjects.items():
                query = "DELETE FROM parts WHERE (unit, kind, subject) = (?, ?, ?)"
                self._database.run(query, unit, kind, subject)
            query = "DELETE FROM activity WHERE unit = ? AND exposure_id = ?"
            self._database.run(query, unit, exposure_id)
            self._drives.forget_alert(unit, boot_id)
            if waiting:
                self._exposures.waiting.recount(unit)
        return len(rows)

    def _some_drives(self, where: str, value: object) -> int:
        rows = self._delete_some("drives", where, "unit, boot_id", value)
        self._mark([("drive", *row) for row in rows])
        for unit in {unit for unit, _ in rows}:
            self._drives.waiting.recount(unit)
        return len(rows)

    def _some_parts(self, where: str, value: object) -> int:
        """A curve goes with its exposure. This takes fetched drives, and curves that have none."""
        alone = "NOT EXISTS (SELECT 1 FROM exposures WHERE unit = parts.unit AND id = subject)"
        return len(self._delete_some("parts", f"{where} AND {alone}", "unit", value))

    def _delete_some(self, table: str, where: str, columns: str, *values: object) -> list:
        with self._database.transaction() as db:
            query = f"SELECT rowid, {columns} FROM {table} WHERE {where} LIMIT {BATCH}"
            rows = db.execute(query, values).fetchall()
            db.executemany(f"DELETE FROM {table} WHERE rowid = ?", (row[:1] for row in rows))
        return [row[1:] for row in rows]

    def _mark(self, names: list[tuple[str, ...]]) -> None:
        with self._database.transaction() as db:
            marks = ((mark(*each),) for each in names)
            db.executemany("INSERT OR IGNORE INTO deleted VALUES (?)", marks)
