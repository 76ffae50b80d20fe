"""The routes: pages, the event stream that keeps them live, and a small JSON API."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib.metadata import distribution
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ethanose.dashboard.fleet.monitor import Monitor
from ethanose.dashboard.fleet.units import Row
from ethanose.dashboard.history.export import as_csv, utc
from ethanose.dashboard.store.database import Settings
from ethanose.dashboard.web.guard import Guard
from ethanose.dashboard.web.pages import LONGEST_NOTE, Pages
from ethanose.errors import EthanoseError

T = TypeVar("T")
POLL_S, TICK_S = 0.1, 2.0


class _Unit(Struct):
    unit: str


class _Exposure(_Unit):
    exposure: str


class _Acknowledgement(_Exposure):
    note: Annotated[str, Meta(max_length=LONGEST_NOTE)] = ""


def application(
    monitor: Monitor,
    broker_problem: Callable[[], str | None],
    password: str | None = None,
    stopping: Callable[[], bool] = lambda: False,
) -> ASGIApp:
    store, pages = monitor.store, Pages(monitor, broker_problem)

    async def ticks() -> AsyncIterator[str]:
        shown, shown_s = None, 0.0
        while not stopping():
            now = monitor.revision, broker_problem()
            if now != shown or time.monotonic() - shown_s > TICK_S:
                shown, shown_s = now, time.monotonic()
                yield "retry: 1000\ndata: tick\n\n"
            await asyncio.sleep(POLL_S)

    async def events(_: Request) -> Response:
        return StreamingResponse(ticks(), media_type="text/event-stream")

    async def units(_: Request) -> Response:
        entries = [_entry(row) for row in pages.rows()]
        return Response(msgspec.json.encode(entries), media_type="application/json")

    async def export(request: Request) -> Response:
        query = request.query_params
        exposures = store.oldest_first(
            search=query.get("search", "").strip(), waiting=query.get("show") == "waiting"
        )
        name = {"content-disposition": 'attachment; filename="ethanose-alerts.csv"'}
        return StreamingResponse(as_csv(exposures), media_type="text/csv", headers=name)

    def acknowledge(asked: _Acknowledgement) -> None:
        if not store.acknowledge(asked.unit, asked.exposure, asked.note.strip(), monitor.clock()):
            raise HTTPException(404, "That alert has been deleted.")

    def save(settings: Settings) -> None:
        store.save_settings(settings)
        store.expire(monitor.clock())

    def action(kind: type[T], act: Callable[[T], None]) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            try:
                asked = msgspec.json.decode(await request.body(), type=kind)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise HTTPException(400, f"Not saved: {error}") from None
            await asyncio.to_thread(act, asked)
            monitor.revision += 1
            return Response(status_code=204)

        return answer

    actions = {
        "acknowledge": action(_Acknowledgement, acknowledge),
        "delete": action(_Exposure, lambda asked: store.delete(asked.unit, asked.exposure)),
        "remove-unit": action(_Unit, lambda asked: monitor.remove(asked.unit)),
        "settings": action(Settings, save),
    }
    plotly = StaticFiles(directory=str(distribution("plotly").locate_file("plotly/package_data")))
    routes = [
        Route("/", pages.fleet),
        Route("/units/{name}", pages.unit),
        Route("/alerts", pages.alerts),
        Route("/alerts.csv", export),
        Route("/settings", pages.settings),
        Route("/events", events),
        Route("/api/units", units),
        *(Route(f"/api/{name}", answer, methods=["POST"]) for name, answer in actions.items()),
        Mount("/static/plotly", plotly),
        Mount("/static", StaticFiles(packages=[("ethanose.dashboard.web", "static")])),
    ]
    failed = {EthanoseError: lambda _, error: PlainTextResponse(str(error), 503)}
    app = Starlette(routes=routes, exception_handlers=failed)
    return Guard(GZipMiddleware(app, compresslevel=1), password)


def _entry(row: Row) -> dict[str, Any]:
    return {
        "unit": row.unit.name,
        "state": row.condition.key,
        "detail": row.detail,
        "attention": row.attention,
        "last_seen": utc(row.unit.seen_s),
        "unacknowledged": row.waiting,
        "verdict": row.verdict and row.verdict.explanation,
    }
