"""The owner's commands to a unit, and the unit's replies. docs/commands.md gives the format.

A command is signed for one unit and for its present `boot_id`, which is new at each start, and
carries a serial number that must rise. So it works once, on one unit, and the unit needs neither
a clock nor a stored counter to refuse it ever after. A command holds only data.
"""

import zlib
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.messaging.payloads import Count, Name
from ethanose.messaging.signing import OwnerKey, verify

PART_BYTES = 15_000  # with its signature and names, a part stays under the 16 kB of other payloads
MOST_BYTES = 2_000_000  # of a command, compressed


class TakeModel(Struct, frozen=True, tag="take_model"):
    """Use this model, with the unit's own calibration, if it catches a planted exposure."""

    model: bytes  # the content of a model file


class RollBack(Struct, frozen=True, tag="roll_back"):
    """Go back to the previous model, if this one is still in use. A repeat then does nothing."""

    from_model_id: str


class SendRecordings(Struct, frozen=True, tag="send_recordings"):
    """Send these drives from the journal, and so many of the latest that raised no alert."""

    boot_ids: tuple[Name, ...] = ()
    clean_drives: Count = 0


Action = TakeModel | RollBack | SendRecordings


class Command(Struct, frozen=True):
    id: Name  # the same each time that it is sent, until the unit replies
    action: Action


class Reply(Struct, frozen=True):
    """Topic `replies`, in JSON at QoS 1."""

    command_id: Name
    done: bool
    message: Annotated[str, Meta(max_length=2000)] = ""  # why not, if it was not done


class _Part(Struct, frozen=True):
    """What one message on the topic `commands` holds after its signature, in MessagePack."""

    unit: str
    boot_id: str
    serial: int
    command_id: Name
    index: int
    count: int
    data: bytes  # a piece of the packed action


def topic(unit: str) -> str:
    return topics.of(unit, "commands")


def reply_topic(unit: str) -> str:
    return topics.of(unit, "replies")


def pack(action: Action) -> bytes:
    """The costly step of sending, which is done once however many units get the action."""
    packed = zlib.compress(msgspec.msgpack.encode(action))
    if len(packed) > MOST_BYTES:
        raise EthanoseError(
            f"this is {len(packed):,} bytes when compressed, and a unit is sent at most "
            f"{MOST_BYTES:,}; copy it to the unit instead"
        )
    return packed


def seal(
    key: OwnerKey, unit: str, boot_id: str, serial: int, command_id: str, packed: bytes
) -> list[bytes]:
    """The messages to publish, in order. Each is signed, so no stranger's can get among them."""
    pieces = [packed[start : start + PART_BYTES] for start in range(0, len(packed), PART_BYTES)]
    return [
        key.sign(
            msgspec.msgpack.encode(
                _Part(unit, boot_id, serial, command_id, index, len(pieces), piece)
            )
        )
        for index, piece in enumerate(pieces)
    ]


class Receiver:
    """The unit's side. Make one at each start, and give it every message on `topic(unit)`."""

    def __init__(self, unit: str, boot_id: str, owner_key: str | None) -> None:
        self._unit, self._boot_id, self._owner_key = unit, boot_id, owner_key
        self._finished_serial = -1
        self._serial = -1  # of the command whose parts are being gathered
        self._pieces: dict[int, bytes] = {}

    def receive(self, payload: bytes) -> Command | None:
        """The command, once its last part has come. Raises EthanoseError for one to refuse."""
        part = self._check(payload)
        if part.serial > self._serial:
            self._serial, self._pieces = part.serial, {}
        self._pieces[part.index] = part.data
        if len(self._pieces) < part.count:
            return None
        packed = b"".join(piece for _, piece in sorted(self._pieces.items()))
        self._finished_serial, self._pieces = part.serial, {}
        return Command(part.command_id, _decode(zlib.decompress(packed), Action))

    def _check(self, payload: bytes) -> _Part:
        if self._owner_key is None:
            raise EthanoseError("a command was refused, as the settings have no owner_key")
        part: _Part = _decode(verify(self._owner_key, payload), _Part)
        if part.unit != self._unit:
            raise EthanoseError("a command was refused, as it was signed for another unit")
        if (
            part.boot_id != self._boot_id
            or part.serial <= self._finished_serial
            or part.serial < self._serial
        ):
            raise EthanoseError("a command was refused, as it is an old one")
        return part


def _decode(content: bytes, kind: Any) -> Any:
    try:
        return msgspec.msgpack.decode(content, type=kind)
    except msgspec.DecodeError:
        raise EthanoseError("a command comes from a newer Ethanose; upgrade this unit") from None
