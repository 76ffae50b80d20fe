"""Who may see the page: this machine alone, or people who have signed in. Never another site."""

import ipaddress
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ethanose.dashboard.store.accounts import SHORTEST_PASSWORD
from ethanose.dashboard.web.signing_in import SignIn
from ethanose.errors import EthanoseError
from ethanose.modelfile import MOST_BYTES

LARGEST_BODY_BYTES = 16_384
# A list of 20,000 units is long, and so is a model.
_LARGE_BODIES = dict.fromkeys(
    ("/api/models", "/api/send-model", "/api/roll-back", "/api/ask-drives"), MOST_BYTES
)
_OPEN_TO_ALL = "/static/", "/api/sign-in"
_HEADERS = {
    # Plotly writes its own style sheet, so styles alone may be inline.
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_address(host: str, password: str | None) -> None:
    """Refuse to listen where others can connect, unless a sound password keeps them out."""
    if password is None and not is_loopback(host):
        raise EthanoseError(
            f"--host {host} lets other machines read the alerts: add --page-password-file FILE"
        )
    if password is not None and len(password) < SHORTEST_PASSWORD:
        raise EthanoseError(
            f"--page-password-file: use a password of at least {SHORTEST_PASSWORD} characters"
        )


class Guard:
    """ASGI middleware that refuses strangers, sets `request.user`, and marks answers as private."""

    def __init__(self, app: ASGIApp, sign_in: SignIn, sign_in_page: Callable[[str], str]) -> None:
        self._app, self._sign_in, self._sign_in_page = app, sign_in, sign_in_page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_private(message: Message) -> None:
            if message["type"] == "http.response.start":
                answer = MutableHeaders(scope=message)
                answer.update(_HEADERS)
                static = scope["path"].startswith("/static/")
                answer["cache-control"] = "no-cache" if static else "no-store"
            await send(message)

        request = Request(scope)
        app = self._app
        try:
            _refuse_other_sites(request.method, request.headers)
            if not self._sign_in.has_page_password:
                _refuse_other_machines(request.headers)
            if not scope["path"].startswith(_OPEN_TO_ALL):
                scope["user"] = await run_in_threadpool(self._sign_in.person, request)
                if scope["user"] is None:
                    raise HTTPException(401, "Sign in first.")
            if request.method == "POST":
                _refuse_odd_posts(scope["path"], request.headers)
        except HTTPException as refusal:
            app = self._explain(request, refusal)
        await app(scope, receive, send_private)

    def _explain(self, request: Request, refusal: HTTPException) -> Response:
        status, reason = refusal.status_code, refusal.detail
        accepted = request.headers.get("accept", "")
        if status in (401, 429) and request.method == "GET" and "text/html" in accepted:
            offered = "authorization" in request.headers
            return HTMLResponse(self._sign_in_page(reason if offered else ""), status)
        # A script needs this header. A browser would answer it with a box that has no sign-out.
        script = "text/html" not in accepted and "text/event-stream" not in accepted
        challenge = {"www-authenticate": 'Basic realm="Ethanose", charset="UTF-8"'}
        return PlainTextResponse(reason, status, challenge if status == 401 and script else None)


def _refuse_other_machines(headers: Headers) -> None:
    """A foreign name that points at loopback is DNS rebinding, and a proxy lets anyone in."""
    try:
        local = is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or "")
    except ValueError:
        local = False
    if not local or {"forwarded", "x-forwarded-for", "x-real-ip"} & set(headers):
        raise HTTPException(403, "Without --page-password-file this page is for localhost only.")


def _refuse_other_sites(method: str, headers: Headers) -> None:
    """Another site may link to the page, and nothing more."""
    if site := headers.get("sec-fetch-site"):
        followed_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        ours = followed_link or site in ("same-origin", "none")
    else:  # browsers send Sec-Fetch-* only to localhost and over HTTPS
        origin = headers.get("origin")
        ours = origin is None or origin.partition("://")[2] == headers.get("host")
    if not ours:
        raise HTTPException(403, "Other sites may not use this page.")


def _refuse_odd_posts(path: str, headers: Headers) -> None:
    """A form cannot send JSON, and another site's script cannot without asking first."""
    if headers.get("content-type", "").partition(";")[0] != "application/json":
        raise HTTPException(415, "Send application/json.")
    length, most = headers.get("content-length", ""), _LARGE_BODIES.get(path, LARGEST_BODY_BYTES)
    if not length.isdecimal() or int(length) > most or "transfer-encoding" in headers:
        raise HTTPException(413, f"Send a Content-Length of at most {most}.")
