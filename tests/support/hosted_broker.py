"""A relay in front of a test's Mosquitto that gives it the habits of hosted MQTT 5 brokers."""

import socket
import socketserver
import threading
from collections import Counter
from contextlib import suppress

from paho.mqtt.properties import VariableByteIntegers

from ethanose.messaging.broker import Broker

CONNACK, PUBLISH, PUBACK, SUBSCRIBE = 2, 3, 4, 8
QUOTA_EXCEEDED, SESSION_EXPIRY, NO_RETAINED = 0x97, 0x11, 0x20


def _packets(link):
    with suppress(OSError, ValueError), link.makefile("rb") as incoming:
        while first := incoming.read(1):
            size = incoming.read(1)
            while size and size[-1] & 0x80:
                size += incoming.read(1)
            yield first[0], incoming.read(VariableByteIntegers.decode(size)[0])


def _packet(first, body):
    return bytes([first]) + VariableByteIntegers.encode(len(body)) + body


class HostedBroker(socketserver.ThreadingTCPServer):
    """`refuse[topic] = n` answers the next n messages at QoS 1 with "Quota exceeded".

    Setting `cut_off` swallows everything without closing a socket, as a tunnel does.
    """

    daemon_threads = True

    def __init__(self, mosquitto, session_s=None, wildcards_get_retained=True):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"mqtt://127.0.0.1:{self.server_address[1]}"
        self.broker, self.refuse, self.cut_off = Broker(self.url), Counter(), False
        self._port, self._session_s = mosquitto.port, session_s
        self._wildcards_get_retained = wildcards_get_retained

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as broker:
            threading.Thread(target=self._answer, args=[broker, client], daemon=True).start()
            for first, body in _packets(client):
                if first >> 4 == SUBSCRIBE and not self._wildcards_get_retained:
                    body = _without_retained(body)
                if first >> 4 == PUBLISH and first & 2:
                    end = 2 + int.from_bytes(body[:2])
                    if self.refuse[topic := body[2:end].decode()] > 0:
                        self.refuse[topic] -= 1
                        answer = body[end : end + 2] + bytes([QUOTA_EXCEEDED, 0])
                        client.sendall(_packet(PUBACK << 4, answer))
                        continue
                if not self.cut_off:
                    broker.sendall(_packet(first, body))
            broker.shutdown(socket.SHUT_RDWR)

    def _answer(self, broker, client):
        with suppress(OSError):
            for first, body in _packets(broker):
                if first >> 4 == CONNACK and self._session_s is not None:
                    body = body[:2] + bytes([5, SESSION_EXPIRY]) + self._session_s.to_bytes(4)
                if not self.cut_off:
                    client.sendall(_packet(first, body))
            client.shutdown(socket.SHUT_RDWR)


def _without_retained(subscribe):
    """Set the option "send no retained messages" on each filter that has a wildcard."""
    body, at = bytearray(subscribe), 3  # after the packet's id and its empty properties
    while at < len(body):
        end = at + 2 + int.from_bytes(body[at : at + 2])
        if set(body[at + 2 : end]) & set(b"+#"):
            body[end] |= NO_RETAINED
        at = end + 1
    return bytes(body)
