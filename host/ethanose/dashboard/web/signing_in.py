"""Finding out who is asking: from a session's cookie, or from a name and a password."""

import hashlib
import secrets
import threading
import time
from base64 import b64decode
from collections import deque
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ethanose.dashboard.store.accounts import SESSION_S, Accounts, Person

GUESSES_A_MINUTE = 10
LONGEST_NAME = 64
AT_THIS_MACHINE = Person("Someone at this machine", owner=True)
_GUESSERS_REMEMBERED = 4096


class SignIn:
    """The page's password, if there is one, lets the owner in under any name."""

    def __init__(
        self, accounts: Accounts, password: str | None, cookie: str, clock: Callable[[], float]
    ) -> None:
        self._accounts, self._password, self._clock = accounts, password, clock
        self._cookie = cookie  # browsers share cookies between ports, so each store has its own
        self._wrong: dict[str, deque[float]] = {}
        self._one_guess_at_a_time = threading.Lock()

    @property
    def needed(self) -> bool:
        return self._password is not None or bool(self._accounts.people)

    @property
    def has_page_password(self) -> bool:
        return self._password is not None

    def person(self, request: Request) -> Person | None:
        """A browser shows a cookie, and a script sends HTTP Basic authentication."""
        if not self.needed:
            return AT_THIS_MACHINE
        token = request.cookies.get(self._cookie)
        if token and (person := self._accounts.session(self._digest(token), self._clock())):
            return person
        if (offered := request.headers.get("authorization")) is None:
            return None
        try:
            name, _, password = b64decode(offered.partition(" ")[2]).decode().partition(":")
        except ValueError:
            name = password = ""
        return self.check(request, name[:LONGEST_NAME], password)

    def check(self, request: Request, name: str, password: str) -> Person:
        address = request.client.host if request.client else ""
        with self._one_guess_at_a_time:
            now_s = time.monotonic()
            wrong = self._wrong.get(address, deque(maxlen=GUESSES_A_MINUTE))
            if len(wrong) == GUESSES_A_MINUTE and now_s - wrong[0] < 60:
                raise HTTPException(429, "Too many wrong passwords. Wait a minute.")
            if person := self._match(name.strip(), password):
                return person
            wrong.append(now_s)
            self._wrong[address] = wrong
            if len(self._wrong) > _GUESSERS_REMEMBERED:
                del self._wrong[next(iter(self._wrong))]
        raise HTTPException(401, "The name or the password is wrong.")

    def begin(self, request: Request, response: Response, person: Person) -> None:
        token = secrets.token_urlsafe(32)
        self._accounts.open_session(self._digest(token), person, self._clock())
        secure = request.url.scheme == "https"
        # "lax" lets the link in a notification open its page without signing in again.
        response.set_cookie(
            self._cookie, token, SESSION_S, secure=secure, httponly=True, samesite="lax"
        )

    def end(self, request: Request, response: Response) -> None:
        self._accounts.close_session(self._digest(request.cookies.get(self._cookie, "")))
        response.delete_cookie(self._cookie)

    def _match(self, name: str, password: str) -> Person | None:
        if self._password and secrets.compare_digest(password.encode(), self._password.encode()):
            # Anyone who has this password can type any name, and the record must not hide that.
            return Person(f"{name or 'Someone'} (with the page's password)", owner=True)
        return self._accounts.check(name, password) if self._accounts.people else None

    def _digest(self, token: str) -> bytes:
        """It includes the page's password, so that changing that signs everyone out."""
        return hashlib.sha256(f"{token} {self._password or ''}".encode()).digest()
