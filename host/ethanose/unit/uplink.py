"""The unit's side of MQTT. No method waits for the network."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future

from msgspec.structs import replace

from ethanose.messaging import topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client, Refused
from ethanose.messaging.discovery import discovery
from ethanose.messaging.payloads import AlertMessage, Telemetry, UnitState, encode
from ethanose.unit.settings import Settings

log = logging.getLogger(__name__)


class Uplink:
    def __init__(
        self,
        broker: Broker,
        settings: Settings,
        state: Callable[[], UnitState],
        on_connect: Callable[[], object],
    ) -> None:
        self._unit, self._telemetry = settings.unit_id, settings.telemetry
        self._state, self._on_connect = state, on_connect
        self._in_order = threading.Lock()  # or an older state could be the one retained
        listening = {topics.HOME_ASSISTANT_STATUS: self._home_assistant_said}
        self.client = Client(
            broker,
            f"ethanose-{self._unit}",
            subscriptions=listening if self._telemetry.home_assistant else None,
            will=(topics.status(self._unit), topics.OFFLINE),
            on_connect=self._connected,
        )

    def state(self) -> None:
        # At QoS 1, heartbeats would crowd alerts out of an absent subscriber's queue.
        with self._in_order:
            self.client.publish(topics.state(self._unit), encode(self._state()), retain=True)

    def window(self, telemetry: Telemetry) -> None:
        self.client.publish(topics.windows(self._unit), encode(telemetry))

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
