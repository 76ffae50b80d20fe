"""The file of Apprise URLs. A URL is a secret, so messages name only its line and its scheme."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from ethanose.errors import EthanoseError

MOST_DESTINATIONS = 20  # sending to each starts a process, which takes seconds on a Pi
MOST_CHARACTERS = 100_000
_SCHEME = re.compile(r"([a-z0-9]{1,32})://", re.IGNORECASE)


@dataclass(frozen=True)
class Destination:
    name: str  # such as "line 2 (ntfy)"
    url: str = field(repr=False)

    @property
    def id(self) -> bytes:
        """Stands for the URL on disk, and stays the same when the line is moved."""
        return hashlib.sha256(self.url.encode()).digest()[:16]


def read_destinations(path: Path) -> list[Destination]:
    """One URL a line. Empty lines, comments that begin with # and repeats are left out."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise EthanoseError(f"{path}: cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise EthanoseError(f"{path}: save it as UTF-8 text") from None
    if len(text) > MOST_CHARACTERS:
        raise EthanoseError(f"{path}: too long to be a list of Apprise URLs")
    found: dict[str, Destination] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        url = re.sub(r"(^|\s)#(\s.*|$)|^\s*#.*", "", line).strip()
        if not url:
            continue
        if not (scheme := _SCHEME.match(url)):
            raise EthanoseError(
                f"{path}: line {number} is not an Apprise URL; "
                "write one URL a line, without quotes, such as ntfys://ntfy.sh/my-topic"
            )
        found.setdefault(url, Destination(f"line {number} ({scheme[1].lower()})", url))
    if len(found) > MOST_DESTINATIONS:
        raise EthanoseError(
            f"{path}: holds more than {MOST_DESTINATIONS} URLs; most can name several recipients"
        )
    return list(found.values())
