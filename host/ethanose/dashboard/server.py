"""The running dashboard: a subscriber, a store and a web server."""

import ipaddress
import logging
import socket
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import uvicorn

from ethanose.dashboard.connection import Connection
from ethanose.dashboard.fleet.housekeeping import TICK_S, Housekeeper
from ethanose.dashboard.fleet.monitor import Monitor
from ethanose.dashboard.store import Store
from ethanose.dashboard.web.app import application
from ethanose.dashboard.web.guard import check_address
from ethanose.dashboard.web.site import Site, path_of
from ethanose.errors import EthanoseError
from ethanose.messaging.broker import Broker
from ethanose.messaging.dispatch import Dispatcher
from ethanose.notifying.destinations import read_destinations
from ethanose.notifying.notifier import Notifier

log = logging.getLogger(__name__)


class Dashboard:
    """Serves from its own threads inside a `with` block. Port 0 takes any free one.

    `notice` is a sentence to show at the top of every page. The other arguments are the options of
    `ethanose dashboard`.
    """

    def __init__(
        self,
        broker: Broker,
        state_dir: Path,
        host: str = "127.0.0.1",
        port: int = 0,
        password: str | None = None,
        cert_file: Path | None = None,
        key_file: Path | None = None,
        *,
        notify_file: Path | None = None,
        public_url: str | None = None,
        take_over: bool = False,
        two_connections: bool = False,
        notice: str = "",
    ) -> None:
        check_address(host, password)
        if notify_file:
            read_destinations(notify_file)
        self._broker, self._state_dir, self._password = broker, state_dir, password
        self._address, self._cert_file, self._key_file = (host, port), cert_file, key_file
        self._notify_file, self._public_url = notify_file, public_url and _checked(public_url)
        self._take_over, self._two_connections, self._notice = take_over, two_connections, notice
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(*self._address))
            self.url = _url("https" if self._cert_file else "http", *listener.getsockname()[:2])
            store = Store(self._state_dir)
            stack.callback(store.close)
            dispatcher = Dispatcher(self._state_dir, lambda *sent: self.client.deliver(*sent))
            stack.enter_context(dispatcher)
            notifier = None
            if self._notify_file:
                raised = store.settings.notify_raised
                notifier = Notifier(self._notify_file, self._state_dir, raised, self._link)
                stack.enter_context(notifier)
            self.monitor = Monitor(store, dispatcher, notifier)
            self._connection = connection = Connection(
                self._broker, self.monitor, self._take_over, self._two_connections
            )
            self.client = connection.client
            self._housekeeper = Housekeeper(
                self.monitor, connection.publish, lambda: connection.problem() is None
            )
            server = self._web_server()
            stack.callback(self._housekeeper.tick, last=True)
            connection.start()
            stack.callback(connection.close)
            for work in (lambda: server.run([listener])), self._keep_house:
                thread = threading.Thread(target=work, daemon=True)
                thread.start()
                stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            stack.callback(self._stopping.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def wait(self) -> None:
        """Serve for ever. Raises EthanoseError if another dashboard uses the same login."""
        while not self._connection.refused.wait(1):  # on Windows, Ctrl-C cannot end a longer wait
            pass
        raise EthanoseError(self._connection.refusal)

    def _link(self, unit: str, exposure_id: str | None) -> str:
        return (self._public_url or self.url) + path_of(unit, exposure_id)

    def _keep_house(self) -> None:
        while not self._stopping.wait(TICK_S):
            if self._connection.refused.is_set():
                self._connection.close()
                return
            try:
                self._housekeeper.tick()
            except Exception:  # one failure must not end all storing and erasing
                log.exception("the dashboard's housekeeping failed")

    def _web_server(self) -> uvicorn.Server:
        connection = self._connection
        site = Site(self.monitor, connection.problem, connection.session_s, self._notice)
        config = uvicorn.Config(
            application(site, self._password, self._stopping.is_set),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=2,
            ssl_certfile=self._cert_file,
            ssl_keyfile=self._key_file,
        )
        try:
            config.load()
        except OSError as error:
            raise EthanoseError(
                f"{self._cert_file}, {self._key_file}: not a readable PEM certificate and its key "
                f"({error.strerror})"
            ) from None
        return uvicorn.Server(config)


def _checked(public_url: str) -> str:
    try:
        parts = urlsplit(public_url)
        if parts.scheme in ("http", "https") and parts.hostname and not parts.path.strip("/"):
            return f"{parts.scheme}://{parts.netloc}"
    except ValueError:
        pass
    raise EthanoseError(
        f"--public-url {public_url}: write the address that opens this dashboard, with no path, "
        "such as https://depot.example.com:8765"
    )


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise EthanoseError(
            f"cannot listen on {host} port {port} ({cause}): choose another --port or --host"
        ) from None
    # asyncio sets this only on sockets that it made; without it each page waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(scheme: str, host: str, port: int) -> str:
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
