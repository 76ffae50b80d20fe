"""A real Mosquitto on loopback, and a subscriber that keeps what it hears."""

import getpass
import signal
import socket
import subprocess
import time
import uuid

import pytest

from ethanose.messaging import payloads
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client


def wait_for(condition, timeout_s=60.0):
    """Poll until `condition()` gives something true, and return that."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout_s} s"
        time.sleep(0.01)
    return result


def reserve_port():
    """A socket that keeps a port from other tests, even while its server is down."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return holder


class Mosquitto:
    """`config` holds lines of mosquitto.conf for the listener; `acl`, the text of an ACL file."""

    def __init__(self, binary, folder, *, config="allow_anonymous true", acl=None, keep=False):
        folder.mkdir(parents=True, exist_ok=True)
        self.binary, self.folder, self.process = binary, folder, None
        self._holder = reserve_port()
        self.port = self._holder.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.broker = Broker(self.url)
        self.log = folder / "mosquitto.log"
        # With no limit on its queue, Mosquitto 2.0.11 also hangs up at each publish it denies.
        lines = [f"user {getpass.getuser()}", "set_tcp_nodelay true", "max_queued_messages 0"]
        if keep:  # sessions and retained messages outlive a `stop`
            lines += ["persistence true", f"persistence_location {folder}/"]
        if acl is not None:
            (folder / "acl").write_text(acl, encoding="utf-8")
            lines.append(f"acl_file {folder / 'acl'}")
        lines += [f"listener {self.port} 127.0.0.1", config]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n", encoding="utf-8")

    def start(self):
        with self.log.open("w", encoding="utf-8") as log:
            command = [self.binary, "-c", self.folder / "mosquitto.conf"]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

        def running():
            said = self.log.read_text(encoding="utf-8")
            assert self.process.poll() is None, said
            return " running" in said

        wait_for(running)
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.thaw()
            self.process.wait(60)
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    def allow(self, acl):
        """Change the ACL of a running broker."""
        (self.folder / "acl").write_text(acl, encoding="utf-8")
        self.process.send_signal(signal.SIGHUP)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    __enter__ = start

    def __exit__(self, *_):
        self.stop()
        self._holder.close()


class Listener:
    """Subscribed by the time `with Listener(broker) as heard:` is entered."""

    def __init__(self, broker, pattern="#", **how):
        self.messages = []  # (topic, payload, retained)
        subscriptions = {pattern: lambda *message: self.messages.append(message)}
        self.client = Client(broker, uuid.uuid4().hex, subscriptions=subscriptions, **how)

    def on(self, topic, kind=None):
        """The payloads heard on a topic so far, decoded if their kind is given."""
        heard = [payload for where, payload, _ in list(self.messages) if where == topic]
        return [payloads.decode(kind, payload) for payload in heard] if kind else heard

    def __enter__(self):
        self.client.start().require_connection(60)
        return self

    def __exit__(self, *_):
        self.client.close()


@pytest.fixture
def mosquitto(program, tmp_path):
    with Mosquitto(program("mosquitto"), tmp_path / "mosquitto") as server:
        yield server
