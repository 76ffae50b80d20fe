"""The one file that a server gives a car: its login, and whom to trust."""

from pathlib import Path

import msgspec
from msgspec import Struct

from ethanose.errors import EthanoseError
from ethanose.files import replacing
from ethanose.messaging.broker import Broker
from ethanose.messaging.payloads import Name
from ethanose.messaging.signing import check_public_key

MOST_BYTES = 100_000


class CarFile(Struct, frozen=True, kw_only=True):
    """`ethanose server add` writes it, and `ethanose setup` reads it. It holds a password."""

    unit_id: Name
    url: str  # of the broker
    username: str
    password: str
    ca_certificate: str  # in PEM form; it vouches for the broker
    owner_key: str  # the public key that vouches for commands

    def __post_init__(self) -> None:
        Broker(self.url)
        check_public_key(self.owner_key)

    def __repr__(self) -> str:
        return f"CarFile(unit_id={self.unit_id!r})"


def read_car_file(path: Path) -> CarFile:
    try:
        with path.open("rb") as file:
            return msgspec.json.decode(file.read(MOST_BYTES).decode("utf-8-sig"), type=CarFile)
    except OSError as error:
        raise EthanoseError(f"{path}: cannot be read ({error.strerror})") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise EthanoseError(
            f"{path}: damaged, or not a file from `ethanose server add` ({error}); copy it again"
        ) from None


def write_car_file(path: Path, car: CarFile) -> None:
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(car)) + b"\n")
