"""Noticing that messages from a unit's outbox never arrived, and asking for them again.

A broker that has accepted a message can still lose it: it may forget a subscriber's session, or
give the message to a second subscriber on the same account. The unit numbers its messages and
says in its state how far it has got, so the subscriber can tell.
"""

from typing import get_args

from msgspec import Struct

from ethanose.messaging.payloads import (
    LEAF,
    RESENDABLE,
    OutboxMessage,
    Resend,
    Resendable,
    UnitState,
)

OVERTAKEN_S = 3.0  # a state can overtake the messages that it counts, so a new gap waits this long
ASK_EVERY_S = 30.0
_MOST_JOURNALS = 4


class _Tally(Struct):
    """One topic of one journal."""

    highest: int = 0
    missing: tuple[int, ...] = ()  # nearly always empty, and an empty tuple takes no memory
    lost: int = 0  # missing, and no longer to be had from the unit
    counting: bool = False  # what the unit had dropped before its first state is no loss

    def reach(self, number: int) -> None:
        """Note that every message up to `number` has been sent."""
        if number > self.highest:
            first = max(self.highest, number - RESENDABLE) + 1
            self.lost += self.counting * (first - self.highest - 1)
            self.missing += tuple(range(first, number + 1))
            self.highest = number
            self.give_up_before(number - RESENDABLE + 1)

    def give_up_before(self, first: int) -> None:
        kept = tuple([number for number in self.missing if number >= first])
        self.lost += self.counting * (len(self.missing) - len(kept))
        self.missing = kept


class Gaps(Struct):
    """What one subscriber has missed of one unit. Store it as JSON, with msgspec."""

    journals: dict[str, dict[str, _Tally]] = {}
    ask_at_s: float | None = None

    def hear(self, message: OutboxMessage) -> None:
        """Call once the message is stored."""
        leaf = LEAF[type(message)]
        if message.journal_id and message.number and leaf in get_args(Resendable):
            tally = self._tally(message.journal_id, leaf)
            tally.reach(message.number)
            tally.missing = tuple(each for each in tally.missing if each != message.number)

    def hear_state(self, state: UnitState) -> None:
        for leaf in get_args(Resendable) if state.journal_id else ():
            first, last = state.sent.get(leaf, (1, 0))
            tally = self._tally(str(state.journal_id), leaf)
            tally.reach(last)
            tally.give_up_before(first)
            tally.counting = True

    def missing(self, leaf: Resendable = "alerts") -> int:
        """How many messages have not arrived, and can still be had from the unit."""
        return sum(len(each[leaf].missing) for each in self.journals.values() if leaf in each)

    def lost(self, leaf: Resendable = "alerts") -> int:
        """How many have not arrived and never will."""
        return sum(each[leaf].lost for each in self.journals.values() if leaf in each)

    def dismiss(self) -> None:
        """Forget the gaps so far, once someone has seen that they cannot be filled."""
        for tallies in self.journals.values():
            for tally in tallies.values():
                tally.missing, tally.lost = (), 0

    def requests(self, state: UnitState, now_s: float) -> list[Resend]:
        """What to publish on the unit's `resend` topic. Call every few seconds while it is online.

        `state` is the unit's latest.
        """
        tallies = self.journals.get(state.journal_id or "", {})
        wanted = [leaf for leaf in get_args(Resendable) if tallies.get(leaf, _Tally()).missing]
        if not wanted:
            self.ask_at_s = None
        elif self.ask_at_s is None:
            self.ask_at_s = now_s + OVERTAKEN_S
        if self.ask_at_s is None or now_s < self.ask_at_s:
            return []
        self.ask_at_s = now_s + ASK_EVERY_S
        return [
            Resend(
                unit=state.unit,
                clock_synced=True,
                journal_id=str(state.journal_id),
                topic=leaf,
                numbers=tuple(sorted(tallies[leaf].missing)),
            )
            for leaf in wanted
        ]

    def _tally(self, journal_id: str, leaf: str) -> _Tally:
        if journal_id not in self.journals and len(self.journals) >= _MOST_JOURNALS:
            del self.journals[next(iter(self.journals))]
        return self.journals.setdefault(journal_id, {}).setdefault(leaf, _Tally())
