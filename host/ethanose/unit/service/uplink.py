"""The unit's side of MQTT. Only `start` and `close` ever wait for the network."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from ethanose.detection import State
from ethanose.devices.source import Reading
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client, Refused
from ethanose.messaging.discovery import discovery
from ethanose.messaging.payloads import AlertMessage, encode
from ethanose.unit.service.messages import Reporter
from ethanose.unit.settings import Settings

log = logging.getLogger(__name__)

CONNECT_S = 3.0
SHUN_S = 3600.0


class Uplink:
    def __init__(
        self,
        broker: Broker,
        settings: Settings,
        reporter: Reporter,
        on_connect: Callable[[], object],
    ) -> None:
        self._unit, self._telemetry = settings.unit_id, settings.telemetry
        self._reporter, self._on_connect = reporter, on_connect
        self._window_sent_s = -math.inf
        self._in_order = threading.Lock()  # or an older state could be the one retained
        self._tried: set[str] = set()  # topics, on this connection
        self._refused_at: dict[str, float] = {}
        listening = {topics.HOME_ASSISTANT_STATUS: self._home_assistant_said}
        self.client = Client(
            broker,
            f"ethanose-{self._unit}",
            subscriptions=listening if self._telemetry.home_assistant else None,
            will=(topics.status(self._unit), topics.OFFLINE),
            on_connect=self._connected,
        )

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

    def alert(self, alert: AlertMessage) -> Future[None]:
        # The unit may have been renamed since, and may write only under its present name.
        payload = encode(replace(alert, unit=self._unit))
        return self.client.deliver(topics.alerts(self._unit), payload)

    def _connected(self) -> None:
        self._tried.clear()
        self._announce()
        self._on_connect()

    def _home_assistant_said(self, _topic: str, payload: bytes, retained: bool) -> None:
        if payload == topics.ONLINE and not retained:
            self._announce()

    def _announce(self) -> None:
        self.state()  # first, or `online` would vouch for the last drive's state
        self._offer(topics.status(self._unit), topics.ONLINE, retain=True)
        # Under 3.1.1 hanging up is the only way to refuse, and this is what an ACL forgets.
        suspect = self.client.broker.mqtt_version != "5" and self.client.hang_ups > 1
        if self._telemetry.home_assistant and not suspect:
            config = encode(discovery(self._unit, self._telemetry.heartbeat_s))
            self._offer(topics.discovery(self._unit), config, retain=True)

    def _offer(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """Send what may be lost, at QoS 0, but a topic's first message at QoS 1.

        Only then does a broker say that it refuses. Some hang up at each refusal, so such a
        topic is left alone for an hour: it must not keep alerts from going out.
        """
        if time.monotonic() - self._refused_at.get(topic, -math.inf) < SHUN_S:
            return
        if topic in self._tried or self.client.broker.mqtt_version != "5":
            self.client.publish(topic, payload, retain=retain)
        else:
            self._tried.add(topic)
            answer = self.client.deliver(topic, payload, retain=retain)
            answer.add_done_callback(partial(self._answered, topic))

    def _answered(self, topic: str, answer: Future[None]) -> None:
        if isinstance(error := answer.exception(), Refused):
            self._refused_at[topic] = time.monotonic()
            self._tried.discard(topic)
            log.warning("%s", error)
