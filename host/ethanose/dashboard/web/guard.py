"""Who may see the page: this machine alone, or whoever has the password. Never another site."""

import ipaddress
import secrets
import time
from base64 import b64decode
from collections import deque
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ethanose.errors import EthanoseError

SHORTEST_PASSWORD = 12
GUESSES_A_MINUTE = 10
LARGEST_BODY_BYTES = 16_384
_GUESSERS_REMEMBERED = 4096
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


def check_exposure(host: str, password: str | None) -> None:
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
    """ASGI middleware that refuses strangers and marks every answer as private."""

    def __init__(self, app: ASGIApp, password: str | None) -> None:
        self._app = app
        self._password = password
        self._wrong: dict[str, deque[float]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_private(message: Message) -> None:
            if message["type"] == "http.response.start":
                answer = MutableHeaders(scope=message)
                answer.update(_HEADERS)
                static = scope["path"].startswith("/static/")
                answer["cache-control"] = "no-cache" if static else "no-store"
            await send(message)

        headers = Headers(scope=scope)
        refusal = (
            _refuse_other_sites(scope["method"], headers)
            or self._refuse_strangers(headers, scope["client"][0])
            or _refuse_odd_posts(scope["method"], headers)
        )
        await (refusal or self._app)(scope, receive, send_private)

    def _refuse_strangers(self, headers: Headers, address: str) -> Response | None:
        if self._password is None:
            return _refuse_other_machines(headers)
        now_s = time.monotonic()
        wrong = self._wrong.get(address, deque(maxlen=GUESSES_A_MINUTE))
        if len(wrong) == GUESSES_A_MINUTE and now_s - wrong[0] < 60:
            return PlainTextResponse("Too many wrong passwords. Wait a minute.", 429)
        if "authorization" in headers:
            if secrets.compare_digest(_offered_password(headers), self._password.encode()):
                return None
            wrong.append(now_s)
            self._wrong[address] = wrong
            if len(self._wrong) > _GUESSERS_REMEMBERED:
                del self._wrong[next(iter(self._wrong))]
        ask = {"www-authenticate": 'Basic realm="Ethanose", charset="UTF-8"'}
        return PlainTextResponse("Sign in with any name and the page's password.", 401, ask)


def _offered_password(headers: Headers) -> bytes:
    try:
        return b64decode(headers["authorization"].partition(" ")[2]).partition(b":")[2]
    except ValueError:
        return b""


def _refuse_other_machines(headers: Headers) -> Response | None:
    """A foreign name that points at loopback is DNS rebinding; a proxy lets anyone in."""
    try:
        local = is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or "")
    except ValueError:
        local = False
    if local and not {"forwarded", "x-forwarded-for", "x-real-ip"} & set(headers):
        return None
    return PlainTextResponse("Without --page-password-file this page is for localhost only.", 403)


def _refuse_other_sites(method: str, headers: Headers) -> Response | None:
    """Another site may link to the page, and nothing more."""
    if site := headers.get("sec-fetch-site"):
        followed_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        ours = followed_link or site in ("same-origin", "none")
    else:  # browsers send Sec-Fetch-* only to localhost and over HTTPS
        origin = headers.get("origin")
        ours = origin is None or origin.partition("://")[2] == headers.get("host")
    return None if ours else PlainTextResponse("Other sites may not use this page.", 403)


def _refuse_odd_posts(method: str, headers: Headers) -> Response | None:
    """A form cannot send JSON, and another site's script cannot without a preflight."""
    if method != "POST":
        return None
    if headers.get("content-type", "").partition(";")[0] != "application/json":
        return PlainTextResponse("Send application/json.", 415)
    length = headers.get("content-length", "")
    if not length.isdecimal() or int(length) > LARGEST_BODY_BYTES or "transfer-encoding" in headers:
        return PlainTextResponse(f"Send a Content-Length of at most {LARGEST_BODY_BYTES}.", 413)
    return None
