"""The routes: pages, the event stream that keeps them live, downloads and actions."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from importlib.metadata import distribution
from typing import Annotated, Any, get_type_hints

import msgspec
from msgspec import Meta, Struct
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ethanose.dashboard.store.accounts import NotAllowed, Person
from ethanose.dashboard.store.activity import Deed
from ethanose.dashboard.web.actions import Actions
from ethanose.dashboard.web.downloads import Downloads
from ethanose.dashboard.web.guard import Guard
from ethanose.dashboard.web.pages import Pages, sign_in_page
from ethanose.dashboard.web.signing_in import LONGEST_NAME, SignIn
from ethanose.dashboard.web.site import Site
from ethanose.dashboard.web.teaching import Teaching
from ethanose.errors import EthanoseError

POLL_S, TICK_S = 0.1, 2.0
_UNITS_A_POLL = 4000  # a larger fleet costs more to draw, so its pages are redrawn less often


class _Login(Struct):
    name: Annotated[str, Meta(max_length=LONGEST_NAME)]
    password: str


def application(
    site: Site, password: str | None = None, stopping: Callable[[], bool] = lambda: False
) -> ASGIApp:
    monitor, store = site.monitor, site.store
    pages, downloads = Pages(site), Downloads(site)
    actions, teaching = Actions(site), Teaching(site)
    signing_in = SignIn(store.accounts, password, store.client_id, monitor.clock)

    async def ticks() -> AsyncIterator[str]:
        shown, shown_s = None, 0.0
        while not stopping():
            now = monitor.revision, site.broker_problem()
            if now != shown or time.monotonic() - shown_s > TICK_S:
                shown, shown_s = now, time.monotonic()
                yield "retry: 1000\ndata: tick\n\n"
            await asyncio.sleep(POLL_S * max(1, len(monitor.units) / _UNITS_A_POLL))

    async def events(_: Request) -> Response:
        return StreamingResponse(ticks(), media_type="text/event-stream")

    async def sign_in(request: Request) -> Response:
        login, response = await _body(request, _Login), Response(status_code=204)

        def check() -> None:
            person = signing_in.check(request, login.name, login.password)
            signing_in.begin(request, response, person)
            store.activity.add(Deed(monitor.clock(), person.name, "signed in"))

        await run_in_threadpool(check)
        return response

    def sign_out(request: Request) -> Response:
        signing_in.end(request, response := Response(status_code=204))
        store.activity.add(Deed(monitor.clock(), request.user.name, "signed out"))
        return response

    def post(name: str, act: Callable[[Person, Any], object]) -> Route:
        """The annotation of an action's second argument says what the request must hold."""
        _, kind, _ = get_type_hints(act).values()

        async def answer(request: Request) -> Response:
            said = await run_in_threadpool(act, request.user, await _body(request, kind))
            monitor.changed()
            if said is None:
                return Response(status_code=204)
            return PlainTextResponse(said) if isinstance(said, str) else JSONResponse(said)

        return Route(f"/api/{name}", answer, methods=["POST"])

    plotly = StaticFiles(directory=str(distribution("plotly").locate_file("plotly/package_data")))
    routes = [
        Route("/", pages.fleet),
        Route("/units/{name}", pages.unit),
        Route("/units/{name}/drives", pages.drives),
        Route("/units/{name}/exposures/{id}", pages.exposure),
        Route("/alerts", pages.alerts),
        Route("/upkeep", pages.upkeep),
        Route("/models", pages.models),
        Route("/activity", pages.activity),
        Route("/settings", pages.settings),
        Route("/events", events),
        Route("/alerts.csv", downloads.alerts),
        Route("/dataset.zip", downloads.dataset),
        Route("/api/units", downloads.units),
        Route("/api/exposures", downloads.exposures),
        Route("/api/recording", downloads.recording),
        Route("/api/drives", downloads.drives),
        Route("/api/orders", downloads.orders),
        Route("/api/models/{id}", downloads.model),
        Route("/api/sign-in", sign_in, methods=["POST"]),
        Route("/api/sign-out", sign_out, methods=["POST"]),
        post("acknowledge", actions.acknowledge),
        post("delete", actions.delete),
        post("look", actions.look),
        post("dismiss-gap", actions.dismiss_gap),
        post("remove-unit", actions.remove_unit),
        post("settings", actions.settings),
        post("test-notification", actions.test_notification),
        post("account", actions.account),
        post("remove-account", actions.remove_account),
        post("teach", teaching.teach),
        post("ask-drives", teaching.ask_drives),
        post("models", teaching.add_model),
        post("delete-model", teaching.delete_model),
        post("send-model", teaching.send_model),
        post("roll-back", teaching.roll_back),
        Mount("/static/plotly", plotly),
        Mount("/static", StaticFiles(packages=[("ethanose.dashboard.web", "static")])),
    ]
    failures = {
        NotAllowed: lambda _, error: PlainTextResponse(str(error), 409),
        EthanoseError: lambda _, error: PlainTextResponse(str(error), 503),
    }
    app = Starlette(routes=routes, exception_handlers=failures)
    return Guard(GZipMiddleware(app, compresslevel=1), signing_in, sign_in_page)


async def _body(request: Request, kind: Any) -> Any:
    body = await request.body()
    try:
        return body if kind is bytes else msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HTTPException(400, f"Not saved: {error}") from None
