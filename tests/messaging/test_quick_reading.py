"""The quick way of reading a message, against paho's own."""

import socket
from contextlib import suppress

import paho.mqtt.client as paho
from hypothesis import example, given
from hypothesis import strategies as st
from paho.mqtt.enums import CallbackAPIVersion

from ethanose.messaging.quick_reading import QuickClient

EXPIRY = b"\x05\x02\0\0\0\x3c"  # a list of properties that holds a message's expiry


def read(kind, protocol, packet):
    heard, client = [], kind(CallbackAPIVersion.VERSION2, protocol=protocol, manual_ack=True)
    client.on_message = lambda _c, _u, message: heard.append(message)
    client._sock, broker = socket.socketpair()
    with client._sock, broker, suppress(Exception):  # paho 2.1 raises at a malformed packet
        broker.sendall(packet)
        client.loop_read()
    return heard


def fields(messages):
    return [(m.topic, bytes(m.payload), bool(m.retain), m.qos, m.mid) for m in messages]


@given(
    protocol=st.sampled_from([paho.MQTTv5, paho.MQTTv311]),
    flags=st.sampled_from([0, 1, 2, 3, 8]),
    topic=st.text(max_size=10).map(str.encode),
    overstated=st.sampled_from([0, 0, 0, 60]),
    between=st.sampled_from([b"", b"\0", EXPIRY, b"\0\x07\0"]),
    payload=st.binary(max_size=20),
)
@example(paho.MQTTv5, 0, b"a", 0, EXPIRY, b"x")
@example(paho.MQTTv5, 2, b"a", 0, b"\0\x07\0", b"x")
@example(paho.MQTTv311, 1, b"a", 0, b"", b"")
@example(paho.MQTTv311, 0, b"a", 60, b"", b"x")
def test_it_reads_what_paho_reads(protocol, flags, topic, overstated, between, payload):
    body = (len(topic) + overstated).to_bytes(2) + topic + between + payload
    packet = bytes([0x30 | flags, len(body)]) + body
    assert fields(read(QuickClient, protocol, packet)) == fields(
        read(paho.Client, protocol, packet)
    )


def test_this_release_of_paho_still_lets_it_take_the_quick_way():
    (message,) = read(QuickClient, paho.MQTTv5, b"\x30\x05\0\x01a\0x")
    assert (message.payload, isinstance(message, paho.MQTTMessage)) == (b"x", False)
