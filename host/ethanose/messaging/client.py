"""One MQTT client for publishers and subscribers. It connects and reconnects by itself.

Each connection gets a new paho client, so nothing waits in paho's unbounded queue: a message is
accepted by the broker or fails, and whoever needs it delivered keeps it and sends it again.
"""

import logging
import random
import socket
import ssl
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future
from itertools import islice
from typing import Any, NamedTuple, Self

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from ethanose.errors import EthanoseError
from ethanose.messaging.broker import Broker
from ethanose.messaging.handlers import Handler, Handlers
from ethanose.messaging.quick_reading import QuickClient

log = logging.getLogger(__name__)

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 30.0
SLOW_ANSWER_S, PATIENCE_S = 2.0, 15.0  # a weak mobile link needs the second
BRIEF_S = 3.0  # a connection that ends sooner than this counts as a hang-up
REDELIVERY_S = 30.0
CLOSE_S = 2.0
TURN_S = 0.02  # of reading, after which pings and whatever else waits are written
SESSION_EXPIRY_S = 30 * 86_400
RETAINED_S = 1.0  # how long a broker gets to send the retained messages of a subscription
# AWS IoT allows 8 filters in one request and 50 on one connection.
_FILTERS_A_REQUEST, _REQUESTS_AT_ONCE = 8, 4
# "Not authorized" and "Topic name invalid". Any other refusal, such as a quota, may soon pass.
_DENIALS = 0x87, 0x90
_USE_311 = 'pass --mqtt-version 3.1.1, or set mqtt_version = "3.1.1" under [broker]'


class Refused(EthanoseError):
    """The broker had the message and would not take it. Only MQTT 5 can say so."""


class Denied(Refused):
    """The broker forbids the topic, so trying again will not help until its ACL has changed."""


class Session(NamedTuple):
    """What the broker said of a durable client's session at the latest connection."""

    resumed: bool  # False if it had none, in which case it kept no messages for this client
    expiry_s: int | None  # how long it will keep this one; None under 3.1.1, which cannot say


class Client:
    """Handlers and `on_connect` run on the client's thread: they may publish but must not wait.

    `subscriptions` maps topic filters to `handler(topic, payload, retained)`. `will` is a topic
    and a payload, retained. For the filters named in `durable` the broker keeps QoS 1 messages
    while this `client_id` is away, and one whose handler raised comes again. The others are
    read at QoS 0, so that they neither fill that queue nor come back stale.

    Some brokers send no retained message to a filter with a wildcard. If none has come soon after
    connecting, the client fetches those of the topics that `known_topics()` lists, one by one.

    After reading, the client lets further messages gather for `gather_s`, unless it has something
    to send. Reading many at once costs less than waking for each.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        *,
        subscriptions: Mapping[str, Handler] | None = None,
        will: tuple[str, bytes] | None = None,
        durable: Collection[str] = (),
        on_connect: Callable[[], object] = lambda: None,
        known_topics: Callable[[], Iterable[str]] = tuple,
        gather_s: float = 0.0,
    ) -> None:
        self.broker = broker
        self.problem: str | None = None  # why it is not connected, or what it may not read
        self.hang_ups = 0  # connections in a row that ended as soon as they were made
        self.session: Session | None = None  # set before `on_connect`, if anything is `durable`
        self._id, self._will, self._durable = client_id, will, durable
        self._subscriptions, self._on_connect = dict(subscriptions or {}), on_connect
        self._known_topics, self._heard_retained = known_topics, False
        self._asked: dict[int | None, list[str]] = {}  # filters, by the id of their request
        self._password, self._tls = broker.password(), broker.tls_context()
        self._received, self._gather_s, self._to_write = 0, gather_s, threading.Event()
        self._handlers = Handlers(self._subscriptions)  # with those of this connection alone
        self._live: paho.Client | None = None
        self._lock = threading.Lock()
        self._awaited: dict[int, tuple[str, Future[None]]] = {}
        self._redeliver_at: float | None = None
        self._tried, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)

    @property
    def connected(self) -> bool:
        return self._live is not None

    def start(self) -> Self:
        """Begin connecting, and return at once."""
        self._thread.start()
        return self

    __enter__ = start

    def require_connection(self, timeout_s: float = PATIENCE_S) -> None:
        """Wait until connected and subscribed; raise EthanoseError if the first try fails."""
        self._tried.wait(timeout_s)
        if not self.connected:
            raise EthanoseError(self.problem or f"{self.broker.url}: no answer from the broker")

    def publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        """Send at QoS 0. Without a connection the message is dropped."""
        if live := self._live:
            live.publish(topic, payload, retain=retain)
            self._to_write.set()

    def deliver(self, topic: str, payload: bytes, *, retain: bool = False) -> Future[None]:
        """Send at QoS 1. The future fails with EthanoseError unless the broker accepts it."""
        future: Future[None] = Future()
        with self._lock:
            if self._live:
                mid = self._live.publish(topic, payload, qos=1, retain=retain).mid
                self._awaited[mid] = topic, future
                self._to_write.set()
                return future
        future.set_exception(self._not_connected())
        return future

    def subscribe(self, pattern: str, handler: Handler) -> None:
        """Read `pattern` at QoS 1 until this connection ends. Call it from `on_connect`."""
        if live := self._live:
            self._handlers.add(pattern, handler)
            self._ask_for(live, [pattern], lambda _: 1)

    def close(self) -> None:
        """Disconnect, publishing the will. A frozen broker holds it up for two seconds at most."""
        self._closing.set()
        if live := self._live:
            if self._will:  # a clean disconnect makes the broker discard it
                self.deliver(*self._will, retain=True).add_done_callback(
                    lambda _: live.disconnect()
                )
            else:
                live.disconnect()
            self._to_write.set()
            self._thread.join(CLOSE_S)

    def __exit__(self, *_: object) -> None:
        self.close()

    def _not_connected(self) -> EthanoseError:
        return EthanoseError(self.problem or f"{self.broker.url}: not connected yet")

    def _keep_connected(self) -> None:
        delay_s = FIRST_RETRY_S
        while not self._closing.is_set():
            began = time.monotonic()
            try:
                problem = self._serve()
            except Exception as error:  # whatever paho raises, the next attempt must follow
                problem = self._explain(error)
            if not self._closing.is_set():
                self._report(problem)
            with self._lock:
                self._live, lost, self._awaited = None, self._awaited, {}
            for _, future in lost.values():
                future.set_exception(self._not_connected())
            self._tried.set()
            if time.monotonic() - began > LAST_RETRY_S:
                delay_s = FIRST_RETRY_S
            # The jitter keeps a fleet from returning to a restarted broker all at once.
            self._closing.wait(delay_s * random.uniform(0.5, 1))
            delay_s = min(2 * delay_s, LAST_RETRY_S)

    def _serve(self) -> str:
        """Make one connection and serve it until it ends. Returns why it did."""
        answers: list[tuple[ReasonCode, paho.ConnectFlags, Properties | None]] = []
        acks: list[tuple[int, ReasonCode]] = []
        client = self._new_client()
        # paho holds its locks during callbacks, so these only take notes.
        client.on_connect = lambda _c, _u, flags, reason, more: answers.append(
            (reason, flags, more)
        )
        client.on_publish = lambda _c, _u, mid, reason, _p: acks.append((mid, reason))
        self._connect(client)
        self._redeliver_at = None
        try:
            asked_at = time.monotonic()
            while client.loop() == paho.MQTT_ERR_SUCCESS and not answers:
                # Some 3.1.1 brokers take a version 5 greeting for half a packet, and wait.
                if (waited_s := time.monotonic() - asked_at) > SLOW_ANSWER_S:
                    self._report(self._explain_refusal(None))
                if waited_s > PATIENCE_S:
                    break
            if not answers:
                return self._explain_refusal(None)
            reason, flags, properties = answers[0]
            if reason.is_failure:
                return self._explain_refusal(reason)
            if self._durable:
                self.session = Session(flags.session_present, self._granted_s(properties))
            if not self._closing.is_set():
                self._begin(client)
            alive, answered_at = self.connected, time.monotonic()
            fetching = self._fetch_retained(client)
            while alive:
                next(fetching, None)
                alive = self._take_turn(client)
                while acks:  # a broker may hang up straight after a refusal
                    self._settle(*acks.pop(0))
                if self._redeliver_at and time.monotonic() > self._redeliver_at:
                    return "reconnecting, so that the messages that failed come again"
            if time.monotonic() - answered_at > BRIEF_S:
                self.hang_ups = 0
            else:
                self.hang_ups += 1
            if self.hang_ups > 1:
                return f"keeps hanging up; check its ACL, and that only one client is {self._id}"
            return "the connection was lost; trying again"
        finally:
            if link := client.socket():
                link.close()

    def _take_turn(self, client: paho.Client) -> bool:
        """Wait for the socket, and then read until no message is left or the turn is over."""
        self._to_write.clear()
        at_first = received = self._received
        until, result = time.monotonic() + TURN_S, client.loop()
        while result == paho.MQTT_ERR_SUCCESS and time.monotonic() < until:
            if received == self._received:
                if received > at_first and not (self._awaited or client.want_write()):
                    self._to_write.wait(self._gather_s)
                break
            received, result = self._received, client.loop_read()
        return result == paho.MQTT_ERR_SUCCESS

    def _new_client(self) -> paho.Client:
        v5 = self.broker.mqtt_version == "5"
        client = QuickClient(
            CallbackAPIVersion.VERSION2,
            self._id,
            clean_session=None if v5 else not self._durable,
            protocol=paho.MQTTv5 if v5 else paho.MQTTv311,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.connect_timeout = PATIENCE_S
        client.on_message, client.on_subscribe = self._receive, self._subscribed
        # With this set, other threads queue their packets and only ours writes to the socket.
        client.on_socket_register_write = lambda *_: None
        if self.broker.username:
            client.username_pw_set(self.broker.username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        return client

    def _connect(self, client: paho.Client) -> None:
        session: dict[str, Any] = {}
        if self._durable and self.broker.mqtt_version == "5":
            session = {"clean_start": False, "properties": Properties(PacketTypes.CONNECT)}
            session["properties"].SessionExpiryInterval = SESSION_EXPIRY_S
        host, port, _ = self.broker.address
        client.connect(host, port, self.broker.keepalive_s, **session)
        link: Any = client.socket()
        # Nagle's algorithm would hold an alert back for 40 ms behind the message before it.
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _begin(self, client: paho.Client) -> None:
        log.info("%s: connected", self.broker.url)
        self._handlers, self._asked = Handlers(self._subscriptions), {}
        self._heard_retained = False
        self._ask_for(client, self._subscriptions, lambda each: int(each in self._durable))
        self.problem, self._live = None, client
        try:
            self._on_connect()
        except Exception:
            log.exception("failed after connecting")
        if not self._subscriptions:
            self._tried.set()

    def _granted_s(self, properties: Properties | None) -> int | None:
        if self.broker.mqtt_version != "5":
            return None
        return getattr(properties, "SessionExpiryInterval", SESSION_EXPIRY_S)

    def _ask_for(
        self, client: paho.Client, patterns: Iterable[str], qos: Callable[[str], int]
    ) -> None:
        for some in _batches(patterns, _FILTERS_A_REQUEST):
            _, mid = client.subscribe([(each, qos(each)) for each in some])
            self._asked[mid] = some

    def _fetch_retained(self, client: paho.Client) -> Iterator[None]:
        """Subscribe briefly to each known topic. It yields whenever it has to wait."""

        def pause() -> Iterator[None]:
            until = time.monotonic() + RETAINED_S
            while self._asked or time.monotonic() < until:
                yield

        yield from pause()
        wanted = () if self._heard_retained else self._known_topics()
        for some in _batches(wanted, _FILTERS_A_REQUEST * _REQUESTS_AT_ONCE):
            self._ask_for(client, some, lambda _: 0)
            yield from pause()
            for few in _batches(some, _FILTERS_A_REQUEST):
                client.unsubscribe(few)

    def _settle(self, mid: int, reason: ReasonCode) -> None:
        with self._lock:
            awaited = self._awaited.pop(mid, None)
        if awaited is None:  # QoS 0
            return
        topic, future = awaited
        refused = f"{self.broker.url}: refused {topic} ({reason})"
        if reason.value in _DENIALS:
            future.set_exception(Denied(f"{refused}; check the broker's ACL"))
        elif reason.is_failure:
            future.set_exception(Refused(f"{refused}; if this goes on, check the broker's limits"))
        else:
            future.set_result(None)

    def _receive(self, client: paho.Client, _: object, message: paho.MQTTMessage) -> None:
        self._received += 1
        # Any message shows that the broker is alive. paho would hang up on it if the answer to a
        # ping waited too long behind a flood of them, and has no setting for that.
        client._ping_t = 0
        try:
            topic = message.topic
            self._heard_retained |= message.retain
            for handler in self._handlers.of(topic):
                handler(topic, bytes(message.payload), bool(message.retain))
        except Exception:  # it would end paho's loop
            log.exception("a message could not be handled")
            if message.qos:
                self._redeliver_at = self._redeliver_at or time.monotonic() + REDELIVERY_S
                return
        client.ack(message.mid, message.qos)

    def _subscribed(
        self, _c: object, _u: object, mid: int, reasons: list[ReasonCode], _p: object
    ) -> None:
        for pattern, reason in zip(self._asked.pop(mid, ()), reasons, strict=False):
            if reason.is_failure:
                self._report(f"may not read {pattern} ({reason}); check the broker's ACL")
        if not self._asked:
            self._tried.set()

    def _report(self, problem: str) -> None:
        problem = f"{self.broker.url}: {problem}"
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem

    def _explain_refusal(self, reason: ReasonCode | None) -> str:
        v5 = self.broker.mqtt_version == "5"
        if reason is None:
            cure = "check cert_file" if self._tls else "if the port wants TLS, write mqtts://"
            return f"no answer; {cure}" + (f"; if it lacks MQTT 5, {_USE_311}" if v5 else "")
        if v5 and reason == "Unsupported protocol version":
            return f"the broker does not speak MQTT 5; {_USE_311}"
        if reason in ("Bad user name or password", "Not authorized"):
            return f"refused the login ({reason}); check username and password_file"
        return f"refused the connection ({reason}); see the broker's log"

    def _explain(self, error: Exception) -> str:
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"its certificate is not trusted ({error.verify_message}); "
                "check ca_file, the host's name and this machine's clock"
            )
        if self._tls and isinstance(error, ssl.SSLError | ConnectionResetError):
            return f"TLS failed ({error}); check cert_file, or write mqtt:// if it has no TLS"
        cause = getattr(error, "strerror", None) or error
        return f"cannot be reached ({cause}); check the address and the network"


def _batches(items: Iterable[str], size: int) -> Iterator[list[str]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
