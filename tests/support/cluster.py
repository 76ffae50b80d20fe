"""Three RabbitMQ nodes on loopback, behind one port as a load balancer would put them."""

import os
import signal
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from ethanose.messaging.broker import Broker
from support.broker import reserve_port, wait_for

# The settings that docs/broker.md asks for.
FOR_ETHANOSE = """
mqtt.durable_queue_type = quorum
mqtt.max_session_expiry_interval_seconds = 2592000
"""
NAMES = [f"node{number}@localhost" for number in range(3)]


class Cluster:
    """New connections go to the nodes in turn, and pass over dead ones."""

    def __init__(self, server, folder):
        self._bin, self._folder, self._nodes = Path(server).parent, folder, []
        self._stack = ExitStack()
        self._ports = [self._port() for _ in NAMES]
        self._environment = os.environ | {
            "HOME": str(folder),  # for Erlang's cookie
            "PATH": f"{self._bin}{os.pathsep}{os.environ['PATH']}",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._port()),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 1 -start_epmd false",
            "RABBITMQ_ENABLED_PLUGINS": "rabbitmq_mqtt",
        }

    def __enter__(self):
        with self._stack as stack:
            (self._folder / ".erlang.cookie").touch(mode=0o600)
            (self._folder / ".erlang.cookie").write_text(os.urandom(16).hex(), "ascii")
            self._start("epmd", self._environment)
            for name, port in zip(NAMES, self._ports, strict=True):
                self._start_node(name, port)
            wait_for(self._started, 300)
            balancer = stack.enter_context(_Balancer(self._ports))
            threading.Thread(target=balancer.serve_forever, args=[0.05], daemon=True).start()
            stack.callback(balancer.shutdown)
            self.broker = Broker(f"mqtt://127.0.0.1:{balancer.server_address[1]}")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def kill(self, number):
        _kill(self._nodes[number])

    def queues(self):
        """Each queue's name, type, leader and members, as rabbitmqctl lists them."""
        words = f"-n {NAMES[-1]} -s list_queues name type leader members".split()
        command = [self._bin / "rabbitmqctl", *words]
        return subprocess.check_output(command, env=self._environment, text=True, timeout=120)

    def _port(self):
        return self._stack.enter_context(reserve_port()).getsockname()[1]

    def _start(self, program, environment):
        how = {"env": environment, "stdout": subprocess.DEVNULL, "start_new_session": True}
        process = subprocess.Popen([self._bin / program], cwd=self._folder, **how)
        self._stack.callback(_kill, process)
        return process

    def _start_node(self, name, port):
        folder = self._folder / name.partition("@")[0]
        folder.mkdir()
        lines = [
            "listeners.tcp = none",
            f"mqtt.listeners.tcp.1 = 127.0.0.1:{port}",
            "distribution.listener.interface = 127.0.0.1",
            "cluster_formation.peer_discovery_backend = classic_config",
            *(f"cluster_formation.classic_config.nodes.{n} = {NAMES[n]}" for n in range(3)),
        ]
        (folder / "rabbitmq.conf").write_text("\n".join([*lines, FOR_ETHANOSE]), "ascii")
        own = {
            "RABBITMQ_NODENAME": name,
            "RABBITMQ_DIST_PORT": str(self._port()),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder),
            "RABBITMQ_LOG_BASE": str(folder),
        }
        self._nodes.append(self._start("rabbitmq-server", self._environment | own))

    def _started(self):
        time.sleep(0.5)
        assert all(node.poll() is None for node in self._nodes), f"see the logs in {self._folder}"
        logs = [log.read_bytes() for log in self._folder.glob("*/*.log")]
        return sum(b"startup complete" in log for log in logs) == len(NAMES)


def _kill(process):
    if process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class _Balancer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, ports):
        super().__init__(("127.0.0.1", 0), None)
        self._ports, self._turn = ports, 0

    def finish_request(self, client, _):
        first, self._turn = self._turn, (self._turn + 1) % len(self._ports)
        for port in self._ports[first:] + self._ports[:first]:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as node:
                threading.Thread(target=_copy, args=[node, client], daemon=True).start()
                _copy(client, node)
                return


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65_536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
