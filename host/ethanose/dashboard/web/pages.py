"""The HTML pages. Each is a function of its address and the moment, which is all live.js needs."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup, escape
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import HTMLResponse

from ethanose.dashboard.fleet.conditions import Condition
from ethanose.dashboard.fleet.rows import CURRENT_S, Row
from ethanose.dashboard.fleet.sensors import spots, spots_now
from ethanose.dashboard.fleet.upkeep import Job, Need, routine_jobs
from ethanose.dashboard.history.drives import Drive
from ethanose.dashboard.history.export import utc
from ethanose.dashboard.history.exposures import Outcome
from ethanose.dashboard.store.accounts import SHORTEST_PASSWORD
from ethanose.dashboard.store.exposures import Query
from ethanose.dashboard.store.schema import fold
from ethanose.dashboard.web.actions import LONGEST_NOTE
from ethanose.dashboard.web.chart import chart
from ethanose.dashboard.web.signing_in import AT_THIS_MACHINE, LONGEST_NAME
from ethanose.dashboard.web.site import Site, View, path_of
from ethanose.dashboard.wording import counted, span
from ethanose.messaging.client import SESSION_EXPIRY_S
from ethanose.messaging.dispatch import ROLL_BACK
from ethanose.templating import templates_of

PAGE_ROWS = 50
_RECENT = 5


def _with_commands(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_TEMPLATES = templates_of("ethanose.dashboard.web")
_TEMPLATES.filters.update(span=span, utc=utc, counted=counted, commands=_with_commands)
_TEMPLATES.filters.update(number="{:,}".format)
_TEMPLATES.globals.update(
    path_of=path_of,
    Outcome=Outcome,
    CURRENT_S=CURRENT_S,
    LONGEST_NAME=LONGEST_NAME,
    LONGEST_NOTE=LONGEST_NOTE,
    ROLL_BACK=ROLL_BACK,
    SESSION_EXPIRY_S=SESSION_EXPIRY_S,
    SHORTEST_PASSWORD=SHORTEST_PASSWORD,
)


def sign_in_page(problem: str) -> str:
    return _TEMPLATES.get_template("sign_in.html").render(problem=problem)


class Pages:
    def __init__(self, site: Site) -> None:
        self._site, self._monitor, self._store = site, site.monitor, site.store

    def fleet(self, request: Request) -> HTMLResponse:
        view, rows = View.of(request), self._site.rows()
        found = _named(rows, view.search)
        counts = Counter([row.condition.key for row in found])
        urgent = [row for row in found if row.attention]
        if view.show == "attention":
            shown = urgent
        else:
            shown = [row for row in found if row.condition.key == view.show] if view.show else found
        chips = [(each, counts[each.key]) for each in Condition]
        return self._render(
            "fleet",
            request,
            rows,
            total=len(found),
            urgent=len(urgent),
            counts=[(each, count) for each, count in chips if count or each.key == view.show],
            **_page_of(shown, view),
        )

    def unit(self, request: Request) -> HTMLResponse:
        rows, name = self._site.rows(), request.path_params["name"]
        if (row := _row_of(rows, name)) is None:
            return self._missing(request, rows, "This unit has been removed, or has not reported.")
        unit = row.unit
        with self._monitor.lock:
            latest: dict[str, Any] = {
                "report": unit.presence.report,
                "window": unit.window,
                "reading": unit.reading,
                "plots": unit.traces.plots(),
                "plotted": unit.traces.latest.sensors if unit.traces.latest else (),
                "spots": spots_now(unit, row.live),
            }
        drives = self._drives(row, _RECENT)
        waiting = self._store.drives.newest(name, _RECENT, waiting=True)
        listed = {drive.boot_id for drive in drives}
        return self._render(
            "unit",
            request,
            rows,
            row=row,
            exposures=self._store.exposures.newest(Query(unit=name), _RECENT),
            exposure_count=self._store.exposures.count(Query(unit=name)),
            drives=drives + [drive for drive in waiting if drive.boot_id not in listed],
            jobs=self._jobs(row),
            **latest,
        )

    def drives(self, request: Request) -> HTMLResponse:
        view, rows = View.of(request), self._site.rows()
        if (row := _row_of(rows, request.path_params["name"])) is None:
            return self._missing(request, rows, "This unit has been removed, or has not reported.")
        drives = self._drives(row, PAGE_ROWS + 1, view.page * PAGE_ROWS)
        return self._render("drives", request, rows, row=row, **_cut(drives))

    def exposure(self, request: Request) -> HTMLResponse:
        rows, name = self._site.rows(), request.path_params["name"]
        if (exposure := self._store.exposures.get(name, request.path_params["id"])) is None:
            return self._missing(request, rows, "This alert has been deleted, or has not arrived.")
        curve, row, at_peak = self._store.parts.curve(exposure), _row_of(rows, name), []
        if curve and curve.peak_row:
            sensors = curve.sensors_at_peak
            names = (sensor.name for sensor in sensors)
            at_peak = spots(sensors, dict(zip(names, curve.peak_row.strengths, strict=True)))
        report = row.unit.presence.report if row and row.live else None
        return self._render(
            "exposure",
            request,
            rows,
            exposure=exposure,
            under_way=bool(report and report.exposure_id == exposure.id and not exposure.ended),
            curve=curve,
            chart=curve and chart(curve),
            spots=at_peak,
        )

    def alerts(self, request: Request) -> HTMLResponse:
        view, exposures = View.of(request), self._store.exposures
        count = exposures.count(view.query)
        # Knowing how many there are, the search can stop at the last instead of reading on.
        wanted = max(min(PAGE_ROWS, count - view.page * PAGE_ROWS), 0)
        return self._render(
            "alerts",
            request,
            self._site.rows(),
            count=count,
            shown=exposures.newest(view.query, wanted, view.page * PAGE_ROWS),
            more=count > (view.page + 1) * PAGE_ROWS,
        )

    def upkeep(self, request: Request) -> HTMLResponse:
        view, rows = View.of(request), self._site.rows()
        found = [(row, jobs) for row in _named(rows, view.search) if (jobs := self._jobs(row))]
        found.sort(key=lambda each: (not each[0].unit.repairs, each[0].unit.order))
        needs = [{job.need.key for job in jobs} for _, jobs in found]
        counts = Counter([key for keys in needs for key in keys])
        shown = [each for each, keys in zip(found, needs, strict=True) if view.show in {"", *keys}]
        chips = [(need, counts[need.key]) for need in Need]
        return self._render(
            "upkeep", request, rows, total=len(found), counts=chips, **_page_of(shown, view)
        )

    def models(self, request: Request) -> HTMLResponse:
        view, rows = View.of(request), self._site.rows()
        all_orders = self._monitor.dispatcher.orders()
        orders = {each.unit: each for each in all_orders if each.kind == "model"}
        reports = {row.unit.name: row.unit.presence.report for row in rows}
        running = Counter([each.model.id for each in reports.values() if each])
        found = [row.unit for row in _named(rows, view.search)]
        shown = [
            (unit.name, reports[unit.name], orders.get(unit.name))
            for unit in sorted(found, key=lambda unit: unit.order)
            if not view.show or (unit.name in orders and orders[unit.name].status == view.show)
        ]
        return self._render(
            "models",
            request,
            rows,
            models=self._store.models.newest(),
            running=running,
            sent=Counter([(each.label, each.status) for each in orders.values()]),
            statuses=Counter([each.status for each in orders.values()]),
            fetching=Counter([each.status for each in all_orders if each.kind == "recordings"]),
            teaching=self._store.exposures.teaching_counts(),
            fetched=len(self._store.parts.recordings()),
            **_page_of(shown, view),
        )

    def activity(self, request: Request) -> HTMLResponse:
        deeds = self._store.activity.newest(PAGE_ROWS + 1, View.of(request).page * PAGE_ROWS)
        return self._render("activity", request, self._site.rows(), **_cut(deeds))

    def settings(self, request: Request) -> HTMLResponse:
        notifier = self._monitor.notifier
        return self._render(
            "settings",
            request,
            self._site.rows(),
            settings=self._store.settings,
            people=self._store.accounts.people,
            destinations=notifier.statuses() if notifier else None,
            session_s=self._site.session_s(),
        )

    def _jobs(self, row: Row) -> list[Job]:
        report, today = row.unit.presence.report, datetime.fromtimestamp(row.now_s, UTC).date()
        return [*row.unit.repairs, *routine_jobs(report, today)] if report else []

    def _drives(self, row: Row, limit: int, skip: int = 0) -> list[Drive]:
        """A drive that is under way is stored only when it has news, so it is updated here."""
        drives, now = self._store.drives.newest(row.unit.name, limit, skip), row.unit.drive()
        return [
            replace(drive, length_s=now.length_s, coverage=now.coverage)
            if now and drive.provisional and drive.boot_id == now.boot_id
            else drive
            for drive in drives
        ]

    def _missing(self, request: Request, rows: list[Row], why: str) -> HTMLResponse:
        return self._render("missing", request, rows, status=404, why=why)

    def _render(
        self, name: str, request: Request, rows: list[Row], status: int = 200, **content: Any
    ) -> HTMLResponse:
        notifier = self._monitor.notifier
        html = _TEMPLATES.get_template(f"{name}.html").render(
            content,
            tab=name,
            view=View.of(request),
            person=request.user,
            signed_in=request.user is not AT_THIS_MACHINE,
            now_s=self._monitor.clock(),
            monitor=self._monitor,
            notice=self._site.notice,
            broker_problem=self._site.broker_problem(),
            notify_problem=notifier and notifier.problem,
            attention=sum([row.attention for row in rows]),
            waiting=sum(self._store.waiting().values()),
        )
        return HTMLResponse(html, status)


def _named(rows: list[Row], search: str) -> list[Row]:
    folded = fold(search)
    return [row for row in rows if folded in row.unit.name.lower()] if search else rows


def _row_of(rows: list[Row], name: str) -> Row | None:
    return next((row for row in rows if row.unit.name == name), None)


def _page_of(items: Sequence[object], view: View) -> dict[str, Any]:
    return _cut(items[view.page * PAGE_ROWS : (view.page + 1) * PAGE_ROWS + 1])


def _cut(items: Sequence[object]) -> dict[str, Any]:
    """`items` holds one more than a page, if there is another page."""
    return {"shown": items[:PAGE_ROWS], "more": len(items) > PAGE_ROWS}
