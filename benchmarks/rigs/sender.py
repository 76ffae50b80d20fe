"""One connection to a broker that sends for a whole fleet, at little cost."""

import socket
from itertools import cycle

_CONNECT = b"\x10\x10\0\x04MQTT\x04\x02\0\0\0\x04cars"  # MQTT 3.1.1, with no keepalive
_ACCEPTED = b"\x20\x02\0\0"


class Sender:
    """It writes the packets itself, because paho cannot keep up on a busy machine.

    Once paho falls behind, it only writes. It then misses the answer to its own ping and hangs up,
    and the messages that still waited are lost.
    """

    def __init__(self, port):
        self._link = socket.create_connection(("127.0.0.1", port))
        self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._link.sendall(_CONNECT)
        assert self._link.recv(len(_ACCEPTED), socket.MSG_WAITALL) == _ACCEPTED
        self._ids, self.close = cycle(range(1, 65_536)), self._link.close
        self.sent = 0

    def publish(self, topic, payload, qos=0, retain=False):
        """The broker's acknowledgements are left unread. They are four bytes each."""
        packet_id = next(self._ids).to_bytes(2) if qos else b""
        body = len(topic).to_bytes(2) + topic.encode("ascii") + packet_id + payload
        header, length = [0x30 | qos << 1 | retain], len(body)
        while length > 127:
            header.append(length & 127 | 128)
            length >>= 7
        self._link.sendall(bytes([*header, length]) + body)
        self.sent += 1
