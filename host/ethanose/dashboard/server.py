"""The running dashboard: a subscriber, a store and a web server."""

import ipaddress
import socket
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import uvicorn

from ethanose.dashboard.guard import check_exposure
from ethanose.dashboard.monitor import FILTERS, Monitor
from ethanose.dashboard.store import Store
from ethanose.dashboard.web import application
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
    ) -> None:
        check_exposure(host, password)
        self._broker, self._state_dir, self._password = broker, state_dir, password
        self._address = host, port
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(*self._address))
            self.url = _url(*listener.getsockname()[:2])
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
            stack.enter_context(self.client)
            app = application(
                self.monitor, self._broker_problem, self._password, self._stopping.is_set
            )
            server = uvicorn.Server(
                uvicorn.Config(
                    app,
                    lifespan="off",
                    ws="none",
                    log_config=None,
                    access_log=False,
                    timeout_graceful_shutdown=2,
                )
            )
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


def _url(host: str, port: int) -> str:
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
