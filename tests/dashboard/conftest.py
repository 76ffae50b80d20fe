import csv
import html
import io
import re
from concurrent.futures import Future
from contextlib import ExitStack

import pytest
from starlette.testclient import TestClient

from ethanose.dashboard.fleet.housekeeping import Housekeeper
from ethanose.dashboard.fleet.monitor import Monitor
from ethanose.dashboard.store import Store
from ethanose.dashboard.store.exposures import Query
from ethanose.dashboard.web.app import application
from ethanose.dashboard.web.site import Site
from ethanose.messaging import topics
from ethanose.messaging.dispatch import Dispatcher
from support.fleet_messages import wire


class Desk:
    """A dashboard with no broker or socket, whose clock the test moves."""

    def __init__(self, folder):
        self.folder, self.now_s, self.broker_problem = folder, 1_800_000_000.0, None
        self.published = []  # (topic, payload, retain)
        self.open()

    def open(self):
        self._stack = ExitStack()
        self.store = Store(self.folder)
        self._stack.callback(self.store.close)
        dispatcher = self._stack.enter_context(Dispatcher(self.folder, self._publish))
        self.monitor = Monitor(self.store, dispatcher, clock=lambda: self.now_s)
        self.tick = Housekeeper(self.monitor, self._publish, lambda: not self.broker_problem).tick
        self.web = self.client()

    def close(self):
        self._stack.close()

    def _publish(self, topic, payload, retain=False):
        self.published.append((topic, payload, retain))
        accepted = Future()
        accepted.set_result(None)
        return accepted

    def client(self, password=None, **how):
        app = application(Site(self.monitor, lambda: self.broker_problem), password)
        return TestClient(app, base_url="http://localhost:8765", **how)

    def restart(self):
        self.tick(last=True)
        self.close()
        self.open()

    def wait(self, seconds):
        self.now_s += seconds
        self.tick()

    def hear(self, *messages, retained=False):
        for message in messages:
            self.monitor.receive(*wire(message), retained)
        self.tick()

    def status(self, word, unit="van-1", retained=False):
        self.monitor.receive(topics.status(unit), word.encode(), retained)
        self.tick()

    def units(self):
        return {entry["unit"]: entry for entry in self.web.get("/api/units").json()}

    def unit(self, name="van-1"):
        return self.units()[name]

    def state(self, name="van-1"):
        return self.unit(name)["state"]

    def post(self, action, **fields):
        return self.web.post(f"/api/{action}", json=fields)

    def acknowledge(self, unit="van-1", exposure="e1", **fields):
        return self.post("acknowledge", unit=unit, exposure=exposure, **fields)

    def exposures(self):
        return self.store.exposures.newest(Query(), 100)

    def exposure(self, unit="van-1"):
        """The newest, as the API gives it."""
        return self.web.get(f"/api/exposures?unit={unit}").json()[0]

    def drives(self, unit="van-1"):
        return self.web.get(f"/api/drives?unit={unit}").json()

    def text(self, address):
        """What a page says, without its markup and its dialogs."""
        page = self.web.get(address).text.partition("<dialog")[0]
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())

    def table(self, address="/alerts.csv"):
        text = self.web.get(address).content.decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def on_disk(self, text):
        return any(text.encode() in file.read_bytes() for file in self.folder.iterdir())

    def rows(self, table):
        return self.store.database.read(f"SELECT count(*) FROM {table}")[0][0]


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path / "state")
    yield desk
    desk.close()
