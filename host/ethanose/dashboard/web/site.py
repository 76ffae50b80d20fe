"""What the pages and the API share: the fleet, the state of the connection, and addresses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request

from ethanose.dashboard.fleet.monitor import Monitor
from ethanose.dashboard.fleet.rows import Row
from ethanose.dashboard.history.exposures import Exposure
from ethanose.dashboard.store.exposures import Query


@dataclass
class Site:
    monitor: Monitor
    broker_problem: Callable[[], str | None]  # gives None while the broker is connected
    session_s: Callable[[], int | None] = lambda: None
    notice: str = ""

    def __post_init__(self) -> None:
        self.store = self.monitor.store

    def rows(self) -> list[Row]:
        return self.monitor.rows(connected=self.broker_problem() is None)

    def exposure(self, unit: str, exposure_id: str) -> Exposure:
        if exposure := self.store.exposures.get(unit, exposure_id):
            return exposure
        raise HTTPException(404, "That alert has been deleted, or has not arrived yet.")


class View(NamedTuple):
    """Which part of a list an address asks for."""

    search: str
    show: str  # the name of a filter
    page: int  # counted from 0

    @classmethod
    def of(cls, request: Request) -> "View":
        query = request.query_params
        page = query.get("page", "")
        number = int(page) if page.isdecimal() and len(page) < 9 else 0
        return cls(query.get("search", "").strip(), query.get("show", ""), number)

    @property
    def query(self) -> Query:
        return Query(self.search, self.show == "waiting")


def path_of(unit: str, exposure_id: str | None = None) -> str:
    """Both kinds of id consist of characters that an address may hold as they are."""
    return f"/units/{unit}/exposures/{exposure_id}" if exposure_id else f"/units/{unit}"
