"""Everything that a unit does with a broker: its link, its outbox, and what it is asked there."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from ethanose.errors import EthanoseError
from ethanose.messaging import commands, topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.commands import Receiver, Reply, RollBack, SendRecordings, TakeModel
from ethanose.messaging.handlers import Handler
from ethanose.messaging.payloads import Resend, decode, encode
from ethanose.unit.model_choice.models import Models
from ethanose.unit.reporting.reporter import Reporter
from ethanose.unit.service.delivery import Delivery
from ethanose.unit.service.fetching import queue_recordings
from ethanose.unit.service.journal_thread import JournalThread
from ethanose.unit.service.uplink import Uplink
from ethanose.unit.settings import Settings

log = logging.getLogger(__name__)


class Network:
    """Nothing is sent before `uplink.start`."""

    def __init__(
        self,
        broker: Broker,
        settings: Settings,
        reporter: Reporter,
        models: Models,
        journal: JournalThread,
    ) -> None:
        self._unit, self._models, self._journal = settings.unit_id, models, journal
        self._receiver = Receiver(self._unit, reporter.envelope.boot_id, settings.owner_key)
        self._under_way: set[str] = set()  # commands, by id
        self._complaints: set[str] = set()
        handlers = {topics.resend(self._unit): self._guarded(self._resend)}
        if settings.owner_key:
            handlers[commands.topic(self._unit)] = self._guarded(self._obey)
        self.uplink = Uplink(broker, settings, reporter, handlers, journal.later)
        self.delivery = journal.delivery = Delivery(journal.store, self.uplink, journal.later)

    @property
    def refusal(self) -> str | None:
        return self.delivery.refusal or self.uplink.refusal

    def _guarded(self, handle: Callable[[bytes], None]) -> Handler:
        """Anyone may be able to write to these topics, so each kind of nonsense is logged once."""

        def handler(topic: str, payload: bytes, _retained: bool) -> None:
            try:
                handle(payload)
            except EthanoseError as error:
                if (kind := str(error)[:30]) not in self._complaints and len(self._complaints) < 20:
                    self._complaints.add(kind)
                    log.warning("%s: %s", topic, error)

        return handler

    def _resend(self, payload: bytes) -> None:
        self.delivery.ask_to_resend(decode(Resend, payload))

    def _obey(self, payload: bytes) -> None:
        command = self._receiver.receive(payload)
        if command is None or command.id in self._under_way:
            return
        self._under_way.add(command.id)
        match command.action:
            case TakeModel(model):
                outcome = self._models.take(model)
            case RollBack(from_model_id):
                outcome = self._models.roll_back(from_model_id)
            case SendRecordings() as wanted:
                outcome = queue_recordings(self._journal, wanted, command.id)
        outcome.add_done_callback(partial(self._reply, command.id))

    def _reply(self, command_id: str, outcome: Future[str]) -> None:
        """A reply may be lost. The owner's side then sends the command again."""
        error = outcome.exception()
        reply = Reply(command_id, error is None, str(error or outcome.result())[:2000])
        log.info("the owner's command was %s: %s", "refused" if error else "obeyed", reply.message)
        self._under_way.discard(command_id)
        self.uplink.client.deliver(commands.reply_topic(self._unit), encode(reply))
