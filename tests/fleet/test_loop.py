"""The whole loop, with a real unit, broker, dashboard and `train-ga`, on a simulated van."""

import io
import random
import re
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace

from ethanose.dashboard.server import Dashboard
from ethanose.messaging.dispatch import KEY_NAME
from ethanose.messaging.signing import OwnerKey
from ethanose.modelfile import save_model
from ethanose.simulation import Drink, Drive, Event, record
from ethanose.unit.reporting import envelope
from ethanose.unit.settings import Settings
from support.broker import wait_for
from support.page import Page
from support.unit_rig import MODEL, Paced, go_to, journalled, outbox, running

DRIVE_S, DOOR = 1500, 3


@dataclass(frozen=True)
class Cloth(Event):
    """A cleaning cloth in the driver's door gives off solvent when the door's vent blows on it."""

    strength: float = 2.5

    def act(self, now):
        ratio = self.strength ** self.during(now.time_s)
        now.other.plume_ppm[:, [DOOR]] += now.car.ppm(ratio, DOOR)


class Van:
    def __init__(self, settings):
        self._settings, self._drives = settings, 0

    @contextmanager
    def switched_on(self, *events, duration_s=DRIVE_S):
        """Each time is another day, so nothing that is judged here was trained on."""
        self._drives += 1
        drive = Drive(events, car=2, drive=self._drives, duration_s=duration_s)
        with running(self._settings, feed := Paced(record(drive).samples), 0):
            yield feed

    def alerts_on(self, *events):
        """Whether a drive with these events raises an alert."""
        folder = self._settings.state_dir
        with self.switched_on(*events) as feed:
            before = len(journalled(folder))
            go_to(feed, DRIVE_S - 10)
            wait_for(lambda: not any(outbox(folder, leaf) for leaf in ("alerts", "evidence")))
        return len(journalled(folder)) > before

    def start_and_obey(self, page):
        with self.switched_on(duration_s=60):
            wait_for(lambda: all(order["status"] != "waiting" for order in page.get("orders")))
            assert {order["status"] for order in page.get("orders")} == {"done"}, page.get("orders")
            wait_for(lambda: not outbox(self._settings.state_dir, "recordings"))


def test_a_fleet_teaches_its_detector_what_is_peculiar_to_a_van(
    mosquitto, cli, tmp_path, monkeypatch
):
    # The drives' ids decide the order of the data set, and so what the search finds.
    monkeypatch.setattr(envelope, "os", SimpleNamespace(urandom=random.Random(0).randbytes))
    key = OwnerKey(tmp_path / "dashboard" / KEY_NAME).public
    how = {"broker": mosquitto.broker, "owner_key": key, "state_dir": tmp_path / "van"}
    van = Van(Settings(unit_id="van", **how))
    with Dashboard(mosquitto.broker, tmp_path / "dashboard") as dashboard:
        dashboard.client.require_connection(60)
        page = Page(dashboard)

        # The shipped model takes the cloth for alcohol. The owner looks each time, and finds none.
        assert not any(van.alerts_on() for _ in range(3))
        assert all(van.alerts_on(Cloth(500 + 60 * n, 300, 2.0 + 0.2 * n)) for n in range(6))
        wait_for(lambda: len(page.exposures("van")) == 6)
        for exposure in page.exposures("van"):
            which = {"unit": "van", "exposure": exposure["exposure"]}
            page.post("acknowledge", **which, outcome="nothing_found")
            page.post("teach", **which, clean=True)
        page.post("ask-drives", units=["van"])
        van.start_and_obey(page)

        def data_set():
            return zipfile.ZipFile(io.BytesIO(page.download("/dataset.zip")))

        wait_for(lambda: len(data_set().namelist()) == 1 + 3 + 6)
        data_set().extractall(tmp_path / "data")
        in_use, new = tmp_path / "in-use.json", tmp_path / "new.json"
        save_model(in_use, MODEL)
        options = "--out", new, "--compare", in_use, "--jobs", 1, "--searches", 3
        trained = cli("train", tmp_path / "data", *options)
        print(trained.output)
        assert trained.exit_code == 0, trained.output
        new_false, old_false = re.search(r"False alerts +(\d+) +(\d+)", trained.output).groups()
        # The comparison replays each drive without what the van has learned, so not all six recur.
        assert int(new_false) < int(old_false) <= 6

        # The van is parked when the model is sent.
        model_id = page.add_model(new.read_bytes())
        page.post("send-model", model=model_id, units=["van"])
        van.start_and_obey(page)
        wait_for(lambda: page.units("model") == {"van": model_id})
        cloths = [Cloth(450 + 110 * n, 200 + 50 * n, 2.1 + 0.25 * n) for n in range(4)]
        assert [van.alerts_on(cloth) for cloth in cloths] == [False] * 4
        drinks = [
            [Drink(600, 600, 3.0, "cup holder")],
            [Drink(600, 600, 3.0, "passenger footwell")],
            [Cloth(400, 300), Drink(900, 500, 3.0, "cup holder")],
        ]
        assert [van.alerts_on(*events) for events in drinks] == [True] * 3

        page.post("roll-back", units=["van"])
        van.start_and_obey(page)
        wait_for(lambda: page.units("model") == {"van": MODEL.id})
        assert van.alerts_on(cloths[-1])
