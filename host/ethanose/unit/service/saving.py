"""What the unit writes to its journal, and what it takes up from there at a start."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ethanose.detection import Memory, Model, Samples
from ethanose.messaging.payloads import OUTBOX, OutboxMessage, encode
from ethanose.unit.clock import Clock
from ethanose.unit.identity import PI_SERIAL, default_unit_id
from ethanose.unit.journal import notes
from ethanose.unit.journal.database import PowerOn
from ethanose.unit.journal.ownership import Identity
from ethanose.unit.journal.recovery import Store
from ethanose.unit.reporting.reporter import Reporter
from ethanose.unit.service.journal_thread import JournalThread
from ethanose.unit.service.timekeeping import Timekeeper
from ethanose.unit.settings import Circuit, Settings

if TYPE_CHECKING:
    from ethanose.notifying.notifier import Notifier


def recall_memory(kept: Mapping[str, bytes], simulated: bool, circuit: Circuit) -> Memory | None:
    """Return the detector's memory from the journal's notes, unless the circuit has changed.

    With another load resistor in the settings, the old memory would take the change for vapour.
    """
    if (notes.recall(kept, notes.circuit(simulated), Circuit) or Circuit()) != circuit:
        return None
    return notes.recall(kept, notes.memory(simulated), Memory)


class Saver:
    """Each save includes what the next start would have to send if the power failed now."""

    def __init__(
        self,
        settings: Settings,
        model: Model,
        clock: Clock,
        reporter: Reporter,
        notifier: "Notifier | None",
    ) -> None:
        self._circuit, self._clock, self._reporter = settings.circuit, clock, reporter
        self._simulated = simulated = reporter.envelope.simulated
        default_id = default_unit_id()
        me = Identity(settings.unit_id, default_id, default_id if PI_SERIAL.exists() else None)
        boot_id = reporter.envelope.boot_id
        drive = PowerOn(boot_id, model.sensors, simulated, front_end=model.front_end)
        store = Store(settings.state_dir, settings.journal_mb, me, drive)
        self.timekeeper = Timekeeper(clock, reporter, store.notes)
        store.drive = replace(store.drive, not_before=reporter.envelope.began_after)

        recall = partial(notes.recall, store.notes)
        reporter.last_swab = recall(notes.last_swab(simulated), date)
        self.last_memory = recall_memory(store.notes, simulated, self._circuit)
        owed = [recall(name, OUTBOX[leaf]) for leaf, name in notes.UNFINISHED.items()]

        self.journal = JournalThread(store, notifier)
        # This write is made even if nothing is owed, since only a write shows a read-only disk.
        self.save(list(filter(None, owed)))

    def save(
        self,
        messages: Sequence[OutboxMessage] = (),
        memory: Memory | None = None,
        blocks: Sequence[Samples] = (),
    ) -> None:
        unfinished = self._reporter.unfinished().items()
        changed = {notes.UNFINISHED[leaf]: encode(message) for leaf, message in unfinished}
        if memory:
            changed[notes.memory(self._simulated)] = encode(memory)
            changed[notes.circuit(self._simulated)] = encode(self._circuit)
        self.journal.save(messages, changed | self.timekeeper.note(), blocks)

    def swab_passed(self) -> None:
        self._reporter.last_swab = today = self._clock.wall().date()
        self.journal.save(notes={notes.last_swab(self._simulated): encode(today)})

    def clock_was_set(self) -> None:
        self.journal.date(self._clock.wall_at)
        self.save()

    def end_drive(self) -> None:
        """An alert that is still open is left for the next start to close, as after a power cut."""
        messages = [*self._reporter.evidence.finish(), self._reporter.summary("stopped")]
        settled = (notes.UNFINISHED[leaf] for leaf in ("evidence", "drives"))
        self.journal.save(messages, dict.fromkeys(settled, notes.NOTHING))
