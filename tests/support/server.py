"""A server under a scratch root: the installer's files, and a real Mosquitto that reads them."""

import os
from pathlib import Path

from ethanose.messaging.broker import Broker
from ethanose.messaging.car_file import read_car_file
from ethanose.server.layout import Layout
from support.broker import Mosquitto, wait_for

SHIPPED = Path(__file__).parents[2] / "broker"


class Server:
    """Entering it configures it and starts the broker. Cars' files go in `folder`."""

    def __init__(self, program, cli, folder, monkeypatch):
        program("openssl"), program("mosquitto_passwd")
        self._cli, self._folder, self.layout = cli, folder, Layout(folder / "root")
        self.mosquitto = Mosquitto(program("mosquitto"), folder / "mosquitto")
        # This systemctl signals the test's own broker, and leaves the machine's alone.
        self._pid_file, systemctl = folder / "pid", folder / "bin/systemctl"
        systemctl.parent.mkdir()
        signal = f'[ ! -e "{self._pid_file}" ] || kill -HUP "$(cat "{self._pid_file}")"'
        systemctl.write_text(f"#!/bin/sh\n{signal}\n", encoding="utf-8")
        systemctl.chmod(0o755)
        monkeypatch.setenv("PATH", str(systemctl.parent), prepend=os.pathsep)

    def attempt(self, *words):
        return self._cli("server", "--root", self.layout.root, *words)

    def command(self, *words):
        """Run `ethanose server`, and wait until a running broker has taken the change."""
        reloads = self._reloads()
        result = self.attempt(*words)
        assert result.exit_code == 0, result.output
        if self.mosquitto.process and words[0] in ("add", "add-subscriber", "remove"):
            wait_for(lambda: self._reloads() > reloads)
        return result.output

    def add_subscriber(self, name):
        (self._folder / f"{name}.password").write_text(
            self.command("add-subscriber", name), "utf-8"
        )

    def login(self, name):
        password = self._folder / f"{name}.password"
        if (car_file := self._folder / f"{name}.ethanose.json").exists():
            password.write_text(read_car_file(car_file).password, "utf-8")
        elif not password.exists():
            password = self.layout.settings / password.name
        url, authority = f"127.0.0.1:{self.mosquitto.port}", self.layout.ca_certificate
        return Broker(url, username=name, password_file=password, ca_file=authority)

    def __enter__(self):
        self.command("configure", SHIPPED, "127.0.0.1")
        config = self.layout.mosquitto_conf.read_text("utf-8")
        config = config.replace("listener 8883", f"listener {self.mosquitto.port} 127.0.0.1")
        config = config.replace("/etc/mosquitto/ethanose", str(self.layout.mosquitto))
        # Debian's own mosquitto.conf begins like this, before it includes conf.d.
        debian = f"pid_file {self._pid_file}\nuser {self._folder.owner()}\n"
        debian += f"persistence true\npersistence_location {self._folder}/\n"
        (self.mosquitto.folder / "mosquitto.conf").write_text(debian + config, "utf-8")
        self.mosquitto.start()
        return self

    def __exit__(self, *_):
        self.mosquitto.__exit__()

    def _reloads(self):
        log = self.mosquitto.log
        return log.read_text("utf-8").count("Reloading config") if log.exists() else 0
