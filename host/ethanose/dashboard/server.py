"""The running dashboard: a subscriber, a store and a web server."""

import ipaddress
import socket
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import uvicorn

from ethanose.dashboard.fleet.monitor import FILTERS, Monitor
from ethanose.dashboard.store.database import Store
from ethanose.dashboard.web.app import application
from ethanose.dashboard.web.guard import check_exposure
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client

TIDY_S = 60.0


class Dashboard:
    """Serves from its own threads inside a `with` block. Port 0 takes any free one."""

    def __init__(
        self,
        broker: Broker,
        state_dir: Path,
        host: str = "127.0.0.1",
        port: int = 0,
        password: str | None = None,
        cert_file: Path | None = None,
        key_file: Path | None = None,
    ) -> None:
        check_exposure(host, password)
        self._broker, self._state_dir, self._password = broker, state_dir, password
        self._address, self._cert_file, self._key_file = (host, port), cert_file, key_file
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(*self._address))
            self.url = _url("https" if self._cert_file else "http", *listener.getsockname()[:2])
            store = Store(self._state_dir)
            stack.callback(store.close)
            self.monitor = Monitor(store)
            self.monitor.tidy()
            stack.callback(self.monitor.tidy)
            self.client = Client(
                self._broker,
                store.client_id,
                subscriptions=dict.fromkeys(FILTERS, self.monitor.receive),
                durable=[topics.alerts(topics.ANY)],
                on_connect=self.monitor.reconnected,
            )
            server = self._web_server()
            stack.enter_context(self.client)
            for work in (lambda: server.run([listener])), self._keep_tidy:
                thread = threading.Thread(target=work, daemon=True)
                thread.start()
                stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            stack.callback(self._stopping.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _web_server(self) -> uvicorn.Server:
        config = uvicorn.Config(
            application(self.monitor, self._broker_problem, self._password, self._stopping.is_set),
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

    def _broker_problem(self) -> str | None:
        return self.client.problem or (None if self.client.connected else "connecting")

    def _keep_tidy(self) -> None:
        while not self._stopping.wait(TIDY_S):
            self.monitor.tidy()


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
