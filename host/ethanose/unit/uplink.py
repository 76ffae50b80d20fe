"""The unit's side of MQTT. Only `start` and `close` ever wait for the network."""

import logging
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from msgspec.structs import replace

from ethanose.detection import State
from ethanose.devices.source import Reading
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client, Refused
from ethanose.messaging.discovery import discovery
from ethanose.messaging.payloads import AlertMessage, encode
from ethanose.unit.reporter import Reporter
from ethanose.unit.settings import Settings

log = logging.getLogger(__name__)

CONNECT_S = 3.0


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
        # At QoS 1, heartbeats would crowd alerts out of an absent subscriber's queue.
        with self._in_order:
            self.client.publish(
                topics.state(self._unit), encode(self._reporter.state()), retain=True
            )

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
            self.client.publish(
                topics.windows(self._unit), encode(self._reporter.telemetry(latest))
            )

    def alert(self, alert: AlertMessage) -> Future[None]:
        # The unit may have been renamed since, and may write only under its present name.
        payload = encode(replace(alert, unit=self._unit))
        return self.client.deliver(topics.alerts(self._unit), payload)

    def _connected(self) -> None:
        self._announce()
        self._on_connect()

    def _home_assistant_said(self, _topic: str, payload: bytes, retained: bool) -> None:
        if payload == topics.ONLINE and not retained:
            self._announce()

    def _announce(self) -> None:
        if self._telemetry.home_assistant:
            config = encode(discovery(self._unit, self._telemetry.heartbeat_s))
            self.client.publish(topics.discovery(self._unit), config, retain=True)
        self.state()  # first, or `online` would vouch for the last drive's state
        online = self.client.deliver(topics.status(self._unit), topics.ONLINE, retain=True)
        online.add_done_callback(_log_refusal)


def _log_refusal(answer: Future[None]) -> None:
    if isinstance(error := answer.exception(), Refused):
        log.warning("%s", error)
