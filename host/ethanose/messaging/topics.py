"""Topic names: `ethanose/<unit>/<leaf>`. Pass `ANY` as the unit or the source to subscribe."""

import re

from ethanose.errors import EthanoseError

ROOT = "ethanose"
ANY = "+"
HOME_ASSISTANT_STATUS = "homeassistant/status"
ONLINE, OFFLINE = b"online", b"offline"  # the payloads of `status`

# What both a topic level and a Home Assistant object id may hold.
NAME_PATTERN = r"^[A-Za-z0-9_-]{1,64}$"
_NAME = re.compile(NAME_PATTERN)


def check_name(name: str, what: str = "unit id") -> str:
    """Return `name` if it can be one level of a topic."""
    if not _NAME.fullmatch(name):
        raise EthanoseError(f"{what} {name!r}: use 1 to 64 of A-Z, a-z, 0-9, '-' and '_'")
    return name


def of(unit: str, leaf: str) -> str:
    """The topic of a unit that ends in `leaf`."""
    return f"{ROOT}/{unit if unit == ANY else check_name(unit)}/{leaf}"


def status(unit: str) -> str:
    return of(unit, "status")


def state(unit: str) -> str:
    return of(unit, "state")


def windows(unit: str) -> str:
    return of(unit, "windows")


def alerts(unit: str) -> str:
    return of(unit, "alerts")


def evidence(unit: str) -> str:
    return of(unit, "evidence")


def drives(unit: str) -> str:
    return of(unit, "drives")


def recordings(unit: str) -> str:
    return of(unit, "recordings")


def resend(unit: str) -> str:
    return of(unit, "resend")


def impairment(unit: str, source: str) -> str:
    return of(unit, f"impairment/{source if source == ANY else check_name(source, 'source')}")


def verdict(unit: str) -> str:
    return of(unit, "verdict")


def discovery(unit: str) -> str:
    """Where Home Assistant looks. The unit is a whole level, which an ACL pattern can match."""
    return f"homeassistant/device/{check_name(unit)}/config"


def split(topic: str) -> tuple[str, str]:
    """The unit and the leaf: ("van-1", "state") or ("van-1", "impairment/watch").

    A broker's ACL vouches for the unit in the topic, never for the one in a payload.
    """
    parts = topic.split("/", 2)
    if len(parts) < 3 or parts[0] != ROOT:
        raise EthanoseError(f"{topic!r} is not a topic of the form {ROOT}/<unit>/<leaf>")
    return check_name(parts[1]), parts[2]
