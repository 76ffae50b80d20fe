"""Whose journal this is. Cards get cloned, and units get renamed."""

import logging
import os
from collections.abc import Mapping

import msgspec

from ethanose.unit.journal import notes

log = logging.getLogger(__name__)


class Identity(msgspec.Struct, frozen=True):
    """The unit that is running."""

    unit_id: str
    default_id: str  # the id that this machine has until it is given one
    board: str | None = None  # a Pi's serial number; other machines have none


class Owner(msgspec.Struct, frozen=True):
    """The unit that last ran with this journal, and the id under which it numbers its messages."""

    unit_id: str
    board: str | None
    journal_id: str = msgspec.field(default_factory=lambda: os.urandom(6).hex())


def take_over(stored: Mapping[str, bytes], me: Identity) -> tuple[Owner, dict[str, bytes]]:
    """This unit as the journal's owner, and the notes that must change for that.

    What another unit learned of its sensors is set aside, and comes back if that unit does.
    """
    before = notes.recall(stored, notes.OWNER, Owner)
    if before and (before.unit_id, before.board) == (me.unit_id, me.board):
        return before, {}
    changes = {}
    if before and not _only_renamed(before, me):
        log.warning(
            "this journal comes from another unit (%s), so what that learned is set aside",
            before.unit_id,
        )
        for name in notes.OF_THE_SENSORS:
            changes[_aside(name, before)] = stored.get(name, notes.NOTHING)
            changes[name] = stored.get(_aside(name, me), notes.NOTHING)
    return Owner(me.unit_id, me.board), changes


def _only_renamed(before: Owner, me: Identity) -> bool:
    if before.board or me.board:
        return before.board == me.board
    return before.unit_id == me.default_id


def _aside(name: str, unit: Owner | Identity) -> str:
    return f"{name} of {unit.board or unit.unit_id}"
