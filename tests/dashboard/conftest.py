import pytest
from starlette.testclient import TestClient

from ethanose.dashboard.fleet.monitor import Monitor
from ethanose.dashboard.store.database import Store
from ethanose.dashboard.web.app import application
from ethanose.messaging import topics
from support.fleet_messages import wire


class Desk:
    """A dashboard with no broker or socket, whose clock the test moves."""

    def __init__(self, folder):
        self.folder, self.now_s, self.broker_problem = folder, 1_800_000_000.0, None
        self._open()

    def _open(self):
        self.store = Store(self.folder)
        self.monitor = Monitor(self.store, lambda: self.now_s)
        self.web = self.client()

    def client(self, password=None, **how):
        app = application(self.monitor, lambda: self.broker_problem, password)
        return TestClient(app, base_url="http://localhost:8765", **how)

    def restart(self):
        self.monitor.tidy()
        self.store.close()
        self._open()

    def hear(self, *messages, retained=False):
        for message in messages:
            self.monitor.receive(*wire(message), retained)

    def status(self, word, unit="van-1", retained=False):
        self.monitor.receive(topics.status(unit), word.encode(), retained)

    def units(self):
        return {entry["unit"]: entry for entry in self.web.get("/api/units").json()}

    def state(self, unit="van-1"):
        return self.units()[unit]["state"]

    def post(self, action, **fields):
        return self.web.post(f"/api/{action}", json=fields)

    def exposures(self):
        return self.store.newest(100)


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path / "state")
    yield desk
    desk.store.close()
