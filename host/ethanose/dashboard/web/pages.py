"""The HTML pages. Each is a function of its address and the moment, which is all live.js needs."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from ethanose.dashboard.fleet.conditions import Condition
from ethanose.dashboard.fleet.monitor import Monitor
from ethanose.dashboard.fleet.sensors import spots
from ethanose.dashboard.fleet.units import Row
from ethanose.dashboard.history.export import utc

PAGE_ROWS = 50
LONGEST_NOTE = 2000
_RECENT_EXPOSURES = 5


def span(seconds: float) -> str:
    for limit_s, unit_s, name in (90, 1, "s"), (5400, 60, "min"), (172_800, 3600, "h"):
        if seconds < limit_s:
            return f"{max(seconds, 0) / unit_s:.0f} {name}"
    return f"{seconds / 86_400:.0f} days"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ethanose.dashboard.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(span=span, utc=utc)
_TEMPLATES.globals.update(LONGEST_NOTE=LONGEST_NOTE)


class Pages:
    """`broker_problem` gives None while the broker is connected."""

    def __init__(self, monitor: Monitor, broker_problem: Callable[[], str | None]) -> None:
        self._monitor, self._store, self._broker_problem = monitor, monitor.store, broker_problem

    def rows(self) -> list[Row]:
        return self._monitor.rows(connected=self._broker_problem() is None)

    async def fleet(self, request: Request) -> HTMLResponse:
        search, show, page = _query(request)
        rows = self.rows()
        found = [row for row in rows if search.lower() in row.unit.name.lower()] if search else rows
        counts = Counter(row.condition for row in found)
        urgent = [row for row in found if row.attention]
        if show == "attention":
            shown = urgent
        else:
            shown = [row for row in found if row.condition.key == show] if show else found
        return self._render(
            "fleet",
            request,
            rows,
            total=len(found),
            urgent=len(urgent),
            counts=[(each, counts[each]) for each in Condition if counts[each] or each.key == show],
            shown=shown[page * PAGE_ROWS :][:PAGE_ROWS],
            more=len(shown) > (page + 1) * PAGE_ROWS,
        )

    async def unit(self, request: Request) -> HTMLResponse:
        rows = self.rows()
        row = next((row for row in rows if row.unit.name == request.path_params["name"]), None)
        if row is None:
            return self._render("missing", request, rows, status=404)
        unit = row.unit
        with self._monitor.lock:
            known = unit.presence.state(self._monitor.clock()) is not None
            live = known and row.condition is not Condition.UNKNOWN
            latest: dict[str, Any] = {
                "report": unit.presence.report,
                "window": unit.window,
                "plots": unit.traces.plots(),
                "spots": spots(unit, live),
            }
        exposures = self._store.newest(_RECENT_EXPOSURES, unit=unit.name)
        return self._render(
            "unit", request, rows, row=row, live=live, exposures=exposures, **latest
        )

    async def alerts(self, request: Request) -> HTMLResponse:
        search, show, page = _query(request)
        exposures = self._store.newest(
            PAGE_ROWS + 1, page * PAGE_ROWS, search=search, waiting=show == "waiting"
        )
        more = len(exposures) > PAGE_ROWS
        return self._render(
            "alerts", request, self.rows(), exposures=exposures[:PAGE_ROWS], more=more
        )

    async def settings(self, request: Request) -> HTMLResponse:
        return self._render("settings", request, self.rows(), settings=self._store.settings)

    def _render(
        self, name: str, request: Request, rows: list[Row], status: int = 200, **content: Any
    ) -> HTMLResponse:
        search, show, page = _query(request)
        html = _TEMPLATES.get_template(f"{name}.html").render(
            content,
            tab=name,
            search=search,
            show=show,
            page=page,
            now_s=self._monitor.clock(),
            monitor=self._monitor,
            broker_problem=self._broker_problem(),
            attention=sum(row.attention for row in rows),
            waiting=sum(row.waiting for row in rows),
        )
        return HTMLResponse(html, status)


def _query(request: Request) -> tuple[str, str, int]:
    """The search, the filter and the page, counted from 0."""
    query = request.query_params
    page = query.get("page", "")
    number = int(page) if page.isdecimal() and len(page) < 9 else 0
    return query.get("search", "").strip(), query.get("show", ""), number
