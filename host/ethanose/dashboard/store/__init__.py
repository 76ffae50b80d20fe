"""What the dashboard keeps on disk. It is all in one SQLite file."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ethanose.dashboard.store.accounts import Accounts
from ethanose.dashboard.store.activity import Activity
from ethanose.dashboard.store.database import Database
from ethanose.dashboard.store.drives import Drives
from ethanose.dashboard.store.erasing import Eraser
from ethanose.dashboard.store.exposures import Exposures
from ethanose.dashboard.store.models import Models
from ethanose.dashboard.store.parts import Parts
from ethanose.dashboard.store.units import Units

DAY_S = 86_400
RetentionDays = Annotated[int, Meta(ge=1, le=36_500)] | None  # None keeps everything
OverdueHours = Annotated[int, Meta(ge=1, le=8760)]


class Settings(Struct, frozen=True):
    retention_days: RetentionDays = None
    overdue_hours: OverdueHours = 72  # longer than a weekend parked
    notify_raised: bool = False


class ConnectionRecord(Struct, frozen=True):
    """This dashboard's dealings with its broker."""

    # The logins whose session at the broker is this dashboard's. Release 0.1.0 did not note them.
    logins: frozenset[str] | None = frozenset()
    connected_s: float | None = None  # when it was last known to be connected
    lost: tuple[float, float] | None = None  # a time for which the broker kept no messages


class Store:
    """For any thread. A method that has returned has its change on disk."""

    def __init__(self, folder: Path) -> None:
        self.database = database = Database(folder)
        self.path, self.close = database.path, database.close
        self.exposures, self.drives = Exposures(database), Drives(database)
        self.parts, self.units = Parts(database, self.exposures), Units(database)
        self.accounts, self.activity = Accounts(database), Activity(database)
        self.models, self.erase = Models(database), Eraser(database, self.exposures, self.drives)
        self.client_id, settings, connection = database.run("SELECT * FROM dashboard")[0]
        self.settings = msgspec.json.decode(settings, type=Settings)
        self.connection = msgspec.json.decode(connection, type=ConnectionRecord)

    def waiting(self) -> dict[str, int]:
        """How many exposures wait to be acknowledged, by unit."""
        return dict(self.exposures.waiting)

    def change_settings(self, **changes: object) -> None:
        with self.database.transaction():
            settings = msgspec.structs.replace(self.settings, **changes)
            self.database.run("UPDATE dashboard SET settings = ?", msgspec.json.encode(settings))
        self.settings = settings

    def change_connection(self, **changes: object) -> None:
        with self.database.transaction():
            self.connection = msgspec.structs.replace(self.connection, **changes)
            encoded = msgspec.json.encode(self.connection)
            self.database.run("UPDATE dashboard SET connection = ?", encoded)

    def expire(self, now_s: float, for_s: float) -> bool:
        """Erase some of what has passed the retention period. Returns whether there was any.

        The period counts from arrival, so a late alert is seen and an unset clock does no harm.
        """
        days = self.settings.retention_days
        return bool(days and self.erase.older_than(now_s - days * DAY_S, for_s))
