"""An MQTT broker inside this process, so that the demo needs nothing installed."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial

import amqtt.broker

from ethanose.messaging.broker import Broker

_CONFIG = {
    # Handed its connections, because amqtt cannot say which free port it took.
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}


@contextmanager
def embedded_broker() -> Iterator[Broker]:
    """Listen on a free loopback port, and yield the way to it."""
    port: Future[int] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        try:
            broker = amqtt.broker.Broker(_CONFIG)
            await broker.start()
            accept = partial(broker.stream_connected, listener_name="default")
            server = await asyncio.start_server(accept, "127.0.0.1", 0)
        except Exception as error:
            port.set_exception(error)
            return
        port.set_result(server.sockets[0].getsockname()[1])
        await asyncio.wrap_future(stop)
        server.close()
        await broker.shutdown()

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    try:
        yield Broker(f"mqtt://127.0.0.1:{port.result()}", "3.1.1")  # amqtt lacks MQTT 5
    finally:
        stop.set_result(None)
        thread.join()
