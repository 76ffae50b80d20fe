"""Putting the drives that the owner has asked for into the outbox."""

from collections import Counter
from collections.abc import Generator, Iterator
from concurrent.futures import Future

from ethanose.detection import AlertKind
from ethanose.errors import EthanoseError
from ethanose.messaging.commands import SendRecordings
from ethanose.unit.journal.database import Journal, PowerOn
from ethanose.unit.journal.recovery import Store
from ethanose.unit.reporting.recordings import recording_parts
from ethanose.unit.service.journal_thread import JournalThread

SHORTEST_CLEAN_S = 120.0  # a shorter drive is hardly more than its warm-up


def queue_recordings(
    journal: JournalThread, wanted: SendRecordings, command_id: str
) -> Future[str]:
    """The future says which drives will be sent, once all of them are on the disk."""
    outcome: Future[str] = Future()

    def steps() -> Iterator[None]:
        try:
            outcome.set_result((yield from _queue(journal.store, wanted, command_id)))
        except Exception as error:
            outcome.set_exception(error)

    journal.in_steps(steps())
    return outcome


def _queue(store: Store, wanted: SendRecordings, command_id: str) -> Generator[None, None, str]:
    chosen = store.read(lambda journal: _choose(journal, wanted, store.drive))
    if chosen is None:
        raise EthanoseError(store.fault or "the journal cannot be read")
    if not chosen:
        raise EthanoseError("the journal holds no such drive")
    for drive, exposures in chosen:
        blocks = store.samples(drive)
        for part in recording_parts(drive, blocks, str(store.drive.unit_id), command_id, exposures):
            if not store.save([part]):
                raise EthanoseError(store.fault or "the journal cannot be written")
            yield
    missing = set(wanted.boot_ids) - {drive.boot_id for drive, _ in chosen}
    lacking = f"; the journal no longer holds {', '.join(sorted(missing))}" if missing else ""
    return f"sending {len(chosen)} drive{'s' * (len(chosen) != 1)}{lacking}"


def _choose(journal: Journal, wanted: SendRecordings, now: PowerOn) -> list[tuple[PowerOn, int]]:
    """The drives to send, each with its number of exposures. A cloned card has others' too."""
    spans_s = journal.spans_s()
    raised = Counter(each.boot_id for each, _ in journal.alerts() if each.kind is AlertKind.RAISED)
    mine = [
        drive
        for drive in journal.drives()
        if drive.boot_id in spans_s and drive.unit_id in (None, now.unit_id)
    ]
    clean = [
        drive.boot_id
        for drive in reversed(mine)
        if drive.boot_id not in (now.boot_id, *raised)
        and drive.simulated == now.simulated
        and spans_s[drive.boot_id][1] - spans_s[drive.boot_id][0] >= SHORTEST_CLEAN_S
    ]
    names = {*wanted.boot_ids, *clean[: wanted.clean_drives]}
    return [(drive, raised[drive.boot_id]) for drive in mine if drive.boot_id in names]
