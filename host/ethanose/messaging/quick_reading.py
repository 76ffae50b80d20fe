"""paho's client, with a quicker way through for the messages that a fleet sends most.

For each message paho builds a table of MQTT 5 properties and a lock, which takes longer than all
that the dashboard then does with it. It has no setting to leave them out, so this overrides one of
its private methods. Any message that is not of the plainest kind is still read by paho.
"""

from typing import Any, NamedTuple

import paho.mqtt.client as paho
from paho.mqtt.enums import MQTTErrorCode

_RETAIN, _QOS = 0b001, 0b110  # bits of a PUBLISH packet's first byte


class _Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool
    qos: int = 0
    mid: int = 0


class QuickClient(paho.Client):
    """It needs an `on_message`, which may get only the fields of `_Message`."""

    def _handle_publish(self) -> MQTTErrorCode:
        flags, packet = self._in_packet["command"], bytes(self._in_packet["packet"])
        # The packet holds the topic's length, the topic, any properties and then the payload.
        no_properties = b"\0" if self.protocol == paho.MQTTv5 else b""
        end = 2 + int.from_bytes(packet[:2])
        topic = packet[2:end]
        plain = topic and topic.isascii() and packet.startswith(no_properties, end)
        if flags & _QOS or not plain:
            return super()._handle_publish()
        on_message: Any = self.on_message
        payload = packet[end + len(no_properties) :]
        on_message(self, None, _Message(topic.decode(), payload, bool(flags & _RETAIN)))
        return paho.MQTT_ERR_SUCCESS
