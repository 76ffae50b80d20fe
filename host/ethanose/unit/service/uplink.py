"""The unit's side of MQTT. Only `start` and `close` ever wait for the network."""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ethanose.detection import State
from ethanose.devices.source import Reading
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client, Denied, Refused
from ethanose.messaging.discovery import discovery
from ethanose.messaging.handlers import Handler
from ethanose.messaging.payloads import LEAF, OutboxMessage, encode
from ethanose.unit.reporting.reporter import Reporter
from ethanose.unit.settings import Settings

log = logging.getLogger(__name__)

CONNECT_S = 3.0
ALERTS_FIRST_S = 1.5
# The shortest and the longest wait before a refused topic is tried again. Some brokers hang up at
# each denial, which must not keep alerts from going out.
REFUSED_S, DENIED_S = (2.0, 60.0), (60.0, 3600.0)


class _Refusal(NamedTuple):
    message: str
    wait_s: float
    until: float


class Uplink:
    """`handlers` are for topics to read. They and `on_connect` run on the client's thread."""

    def __init__(
        self,
        broker: Broker,
        settings: Settings,
        reporter: Reporter,
        handlers: Mapping[str, Handler],
        on_connect: Callable[[], object],
    ) -> None:
        self._unit, self._telemetry = settings.unit_id, settings.telemetry
        self._reporter, self._on_connect = reporter, on_connect
        self._handlers = dict(handlers)
        if self._telemetry.home_assistant:
            self._handlers[topics.HOME_ASSISTANT_STATUS] = self._home_assistant_said
        self._window_sent_s = -math.inf
        self._in_order = threading.Lock()  # or an older state could be the one that is retained
        self._quiet_until: float | None = None  # before which only the outbox is sent
        self._tried: set[str] = set()  # topics, on this connection
        self._refusals: dict[str, _Refusal] = {}  # by topic
        self.client = Client(
            broker,
            f"ethanose-{self._unit}",
            will=(topics.status(self._unit), topics.OFFLINE),
            on_connect=self._connected,
        )

    @property
    def refusal(self) -> str | None:
        """Why one of the unit's own topics is not being published."""
        refusals = self._refusals.copy()
        refusals.pop(topics.discovery(self._unit), None)  # many owners have no Home Assistant
        return next((each.message for each in refusals.values()), None)

    @property
    def outage(self) -> str | None:
        """Why the unit is not connected."""
        client = self.client
        return None if client.connected else client.problem or f"{client.broker.url}: no answer yet"

    def start(self, wait: bool) -> None:
        self.client.start()
        if wait:
            with suppress(EthanoseError):  # the client has logged why, and keeps trying
                self.client.require_connection(CONNECT_S)

    def close(self) -> None:
        self.client.close()

    def state(self) -> None:
        with self._in_order:
            self._offer(topics.state(self._unit), encode(self._reporter.state()), retain=True)

    def window(self, latest: Reading, changed: bool) -> None:
        """Send the reporter's latest window, unless it is thinned out."""
        window, wanted = self._reporter.window, self._telemetry
        due = window.time_s - self._window_sent_s >= wanted.windows_every_s
        if (
            wanted.windows
            and self.client.connected
            and (due or changed or window.state is State.ALCOHOL)
        ):
            self._window_sent_s = window.time_s
            self._offer(topics.windows(self._unit), encode(self._reporter.telemetry(latest)))

    def deliver(self, message: OutboxMessage) -> Future[None]:
        """Send a message from the outbox, under the id of the unit that raised it."""
        return self.client.deliver(topics.of(message.unit, LEAF[type(message)]), encode(message))

    def retry(self) -> None:
        """Call now and then, to publish the retained messages that were refused or held back."""
        if (quiet_until := self._quiet_until) and time.monotonic() >= quiet_until:
            self._quiet_until = None
            self._announce()
        waited = {topic for topic in self._refusals.copy() if not self._held_back(topic)}
        if self.client.connected and waited - self._tried - {topics.windows(self._unit)}:
            self._announce()

    def _connected(self) -> None:
        self._tried.clear()
        if self.client.hang_ups > 1:
            # Some brokers refuse a topic or a subscription by hanging up without a word. So the
            # outbox gets this connection to itself for a moment, and nothing is subscribed to.
            self._quiet_until = time.monotonic() + ALERTS_FIRST_S
        else:
            self._quiet_until = None
            for topic, handler in self._handlers.items():
                self.client.subscribe(topic, handler)
            self._announce()
        self._on_connect()

    def _home_assistant_said(self, _topic: str, payload: bytes, retained: bool) -> None:
        if payload == topics.ONLINE and not retained:
            self._announce()

    def _announce(self) -> None:
        self.state()  # first, or `online` would vouch for the last drive's state
        self._offer(topics.status(self._unit), topics.ONLINE, retain=True)
        # ACLs often forget this topic, so it is left out while the broker keeps hanging up.
        if self._telemetry.home_assistant and self.client.hang_ups <= 1:
            config = encode(discovery(self._unit, self._telemetry.heartbeat_s))
            self._offer(topics.discovery(self._unit), config, retain=True)

    def _held_back(self, topic: str) -> bool:
        refusal = self._refusals.get(topic)
        return refusal is not None and time.monotonic() < refusal.until

    def _offer(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """Send a message that may be lost, at QoS 0.

        A topic's first message goes at QoS 1, because only then does a broker say that it refuses.
        """
        if self._quiet_until or self._held_back(topic):
            return
        if topic in self._tried or self.client.broker.mqtt_version != "5":
            self.client.publish(topic, payload, retain=retain)
        else:
            self._tried.add(topic)
            answer = self.client.deliver(topic, payload, retain=retain)
            answer.add_done_callback(partial(self._answered, topic))

    def _answered(self, topic: str, answer: Future[None]) -> None:
        if (error := answer.exception()) is None:
            self._refusals.pop(topic, None)
        elif isinstance(error, Refused):
            before = self._refusals.get(topic)
            least_s, most_s = DENIED_S if isinstance(error, Denied) else REFUSED_S
            wait_s = min(max(2 * before.wait_s if before else 0, least_s), most_s)
            self._refusals[topic] = _Refusal(str(error), wait_s, time.monotonic() + wait_s)
            self._tried.discard(topic)
            if before is None and topic == topics.discovery(self._unit):
                log.warning("%s", error)
