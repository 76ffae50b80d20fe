"""The people who may sign in, and the browsers in which they have."""

import hashlib
import secrets
from typing import NamedTuple

from ethanose.dashboard.store.database import Database
from ethanose.dashboard.store.schema import fold
from ethanose.errors import EthanoseError

SHORTEST_PASSWORD = 12
SESSION_S = 30 * 86_400


class Person(NamedTuple):
    name: str
    owner: bool  # may delete, change settings and accounts, and send models


class NotAllowed(EthanoseError):
    """What was asked makes no sense as things stand, and nothing was changed."""


def _hash(password: str, salt: bytes) -> bytes:
    # One of the settings that OWASP's password storage guide lists. It needs 16 MB.
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=5)


class Accounts:
    """Neither a password nor a session's token is stored, only a hash of each."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.people = self._read()

    def save(self, name: str, password: str, owner: bool) -> None:
        """Make an account, or replace the one of that name and sign it out everywhere."""
        if len(password) < SHORTEST_PASSWORD:
            raise NotAllowed(f"Use a password of at least {SHORTEST_PASSWORD} characters.")
        salt = secrets.token_bytes(16)
        row = fold(name), name, owner, salt, _hash(password, salt)
        self._change(name, "INSERT OR REPLACE INTO accounts VALUES (?, ?, ?, ?, ?)", *row)

    def remove(self, name: str) -> None:
        self._change(name, "DELETE FROM accounts WHERE folded = ?", fold(name))

    def check(self, name: str, password: str) -> Person | None:
        """Takes as long for a name that has no account, so that names cannot be guessed."""
        query = "SELECT name, owner, salt, hash FROM accounts WHERE folded = ?"
        rows = self._database.read(query, fold(name))
        name, owner, salt, expected = rows[0] if rows else ("", False, bytes(16), b"")
        matches = secrets.compare_digest(_hash(password, salt), expected)
        return Person(name, bool(owner)) if matches else None

    def open_session(self, digest: bytes, person: Person, now_s: float) -> None:
        with self._database.transaction() as db:
            db.execute("DELETE FROM sessions WHERE until_s < ?", (now_s,))
            row = digest, *person, now_s + SESSION_S
            db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", row)

    def session(self, digest: bytes, now_s: float) -> Person | None:
        query = "SELECT name, owner FROM sessions WHERE digest = ? AND until_s > ?"
        rows = self._database.read(query, digest, now_s)
        return Person(rows[0][0], bool(rows[0][1])) if rows else None

    def close_session(self, digest: bytes) -> None:
        self._database.run("DELETE FROM sessions WHERE digest = ?", digest)

    def _change(self, name: str, query: str, *values: object) -> None:
        with self._database.transaction() as db:
            db.execute(query, values)
            db.execute("DELETE FROM sessions WHERE fold(name) = ?", (fold(name),))
            people = self._read()
            if people and not any(person.owner for person in people):
                raise NotAllowed("One account has to be an owner's, or nobody could manage them.")
        self.people = people

    def _read(self) -> list[Person]:
        rows = self._database.run("SELECT name, owner FROM accounts ORDER BY folded")
        return [Person(name, bool(owner)) for name, owner in rows]
