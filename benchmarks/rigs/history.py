"""A dashboard's store with a long history."""

import time
from contextlib import closing

import msgspec

from ethanose.dashboard.store import DAY_S, Store
from ethanose.progress import track
from support.fleet_messages import alert, at, evidence


def curve(unit, exposure):
    """Ten minutes of evidence, in two parts."""
    return [evidence(unit, exposure, part, bool(part), (1.5, 3.25, 2.5) * 20) for part in (0, 1)]


def fill_history(folder, count, units=5000):
    """The rows are written straight into the store. Sending them would take a commit each."""
    now_s, exposures = time.time(), count // 3

    def rows():
        for number in track(range(exposures), "Writing the history"):
            unit, began_s = f"van-{number % units}", now_s - 400 * DAY_S * (1 - number / exposures)
            ids = {"exposure": f"e{number}", "boot_id": f"drive{number}", "journal_id": "journal"}
            alerts = [
                (alert(unit, kind, time=at(began_s + later_s), **ids), began_s + later_s)
                for kind, later_s in (("raised", 0), ("sustained", 240), ("cleared", 900))
            ]
            waiting = number % 10 == 7
            acknowledged = (0, None) if waiting else (2, began_s + 1000)
            row = unit, f"e{number}", began_s, began_s + 900, waiting, *acknowledged
            yield *row, msgspec.json.encode(alerts)

    columns = "unit, id, listed_s, received_s, waiting, acknowledged_stage, acknowledged_s, alerts"
    with closing(Store(folder)) as store, store.database.transaction() as db:
        db.executemany(f"INSERT INTO exposures ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows())
        db.execute(
            "INSERT INTO notes SELECT key, acknowledged_s, 'depot', NULL, text, text FROM ("
            " SELECT *, iif(key % 10, '', 'phoned the driver') AS text FROM exposures"
            ") WHERE NOT waiting"
        )
        db.execute("INSERT INTO units SELECT DISTINCT unit, ? FROM exposures", [now_s])
        for part in curve("van-7", "e7"):
            store.parts.add_evidence(part, now_s)
