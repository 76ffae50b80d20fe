"""The dashboard's connection to the broker, and the session that keeps alerts while it is away."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future

from msgspec.structs import replace

from ethanose.dashboard.fleet.monitor import DURABLE, FILTERS, Monitor
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client, Refused, Session

log = logging.getLogger(__name__)

KEEPALIVE_S = 6  # a broker that has frozen is noticed after two of these
GATHER_S = 0.02


class Connection:
    """`refused` is set if the broker's session turns out to be another dashboard's.

    With `two_connections`, live messages come by a connection that has no lasting session. RabbitMQ
    would otherwise queue them, on one node, and let the dashboard in only while that node is up.
    It is not the default, because the shipped Mosquitto allows each login one connection.
    """

    def __init__(
        self,
        broker: Broker,
        monitor: Monitor,
        take_over: bool = False,
        two_connections: bool = False,
    ) -> None:
        self._monitor, self._store, self._take_over = monitor, monitor.store, take_over
        self._login = broker.username or ("a certificate" if broker.cert_file else None)
        self._checked: Session | None = None
        self.refused, self.refusal = threading.Event(), ""
        self._one_at_a_time = threading.Lock()
        broker = replace(broker, keepalive_s=min(broker.keepalive_s, KEEPALIVE_S))
        client_id = monitor.store.client_id
        self.client = Client(
            broker,
            client_id,
            subscriptions=dict.fromkeys(DURABLE if two_connections else FILTERS, self._receive),
            durable=DURABLE,
            on_connect=self._connected,
            known_topics=tuple if two_connections else self._known_topics,
            gather_s=GATHER_S,
        )
        self._clients = [self.client]
        if two_connections:
            live = Client(
                broker,
                client_id[:-1] + "L",  # no longer than the first, which is as long as ids may be
                subscriptions={each: self._receive for each in FILTERS if each not in DURABLE},
                on_connect=monitor.reconnected,
                known_topics=self._known_topics,
                gather_s=GATHER_S,
            )
            self._clients.append(live)

    def start(self) -> None:
        for client in self._clients:
            client.start()

    def close(self) -> None:
        for client in self._clients:
            client.close()

    def problem(self) -> str | None:
        """Why the dashboard hears nothing, or None if all is well."""
        clients = self._clients
        ready = all(each.connected for each in clients) and self.client.session is self._checked
        problem = next((each.problem for each in clients if each.problem), None)
        return self.refusal or problem or (None if ready else "Connecting to the broker")

    def session_s(self) -> int | None:
        """How long the broker keeps alerts while the dashboard is away, if it has said."""
        return self._checked and self._checked.expiry_s

    def publish(self, topic: str, payload: bytes, retain: bool) -> None:
        self.client.deliver(topic, payload, retain=retain).add_done_callback(_warn_if_refused)

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if not self.refusal:
            with self._one_at_a_time:
                self._monitor.receive(topic, payload, retained)
        elif not retained:
            raise EthanoseError(f"{topic}: left at the broker for the other dashboard")

    def _connected(self) -> None:
        session, known = self.client.session, self._store.connection
        resumed, now_s = bool(session and session.resumed), self._monitor.clock()
        logins = known.logins
        # This dashboard's client id is random. If a session already exists at its first use of a
        # login, the broker must keep one session for each login, and this one is someone else's.
        new_login = self._login and logins is not None and self._login not in logins
        if resumed and new_login and not self._take_over:
            self.refusal = (
                f"{self.client.broker.url}: another dashboard uses the login {self._login!r}, and "
                "each would take alerts from the other. Give this one a login of its own or, if "
                "the other is gone for good, start this one once with --take-over"
            )
            self.refused.set()
            return
        self._monitor.reconnected()
        self._checked = session
        lost = known.lost
        if known.connected_s and not resumed:
            lost = lost[0] if lost else known.connected_s, now_s
        self._store.change_connection(
            logins=frozenset(filter(None, [*(logins or ()), self._login])),
            connected_s=now_s,
            lost=lost,
        )

    def _known_topics(self) -> Iterator[str]:
        for name in list(self._monitor.units):
            yield from (topics.state(name), topics.status(name))


def _warn_if_refused(answer: Future[None]) -> None:
    if isinstance(error := answer.exception(), Refused):
        log.warning("%s", error)
