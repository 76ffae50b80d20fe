"""Real units, a real Mosquitto and the dashboard, with things going wrong between them."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest
from msgspec.structs import replace

from ethanose.dashboard.server import Dashboard
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.recordings.reader import read_recordings
from ethanose.unit.clock import Clock
from ethanose.unit.service.loop import Service
from ethanose.unit.settings import Buzzer, Settings
from ethanose.unit.sources import play
from support.broker import Listener, Mosquitto, wait_for
from support.destinations import Webhook, notify_file
from support.hosted_broker import HostedBroker
from support.unit_rig import Paced, air, drive, running

DRINK = 1500, (600, 1200)  # the length of a drive, and from when until when a drink is open


class Page:
    def __init__(self, dashboard):
        self.dashboard = dashboard
        self.web = httpx2.Client(base_url=dashboard.url, trust_env=False, timeout=60)

    def unit(self):
        return next(iter(self.web.get("/api/units").json()), {})

    def shows(self, state):
        wait_for(lambda: self.unit().get("state") == state, 70)

    def exposures(self):
        return self.web.get("/api/exposures?unit=van").json()

    def text(self, address="/"):
        return self.web.get(address).text


@contextmanager
def watching(broker, folder, **options):
    with Dashboard(broker, folder, **options) as dashboard:
        dashboard.client.require_connection(60)
        page = Page(dashboard)
        with page.web:
            yield page


def van(broker, folder, **more):
    quiet = Buzzer(fitted=False)
    return Settings(unit_id="van", state_dir=folder, broker=broker, buzzer=quiet, **more)


def driving(settings, samples=None):
    """A unit that keeps sending windows for three minutes."""
    clock = Clock(40, synced=lambda: True)
    return Service(
        settings, play([air(7200) if samples is None else samples]), clock
    ).in_background()


def test_a_frozen_broker_gets_a_banner_and_leaves_nothing_green(mosquitto, tmp_path):
    with (
        watching(mosquitto.broker, tmp_path) as page,
        driving(van(mosquitto.broker, tmp_path / "v")),
    ):
        page.shows("clear")
        mosquitto.freeze()
        wait_for(lambda: 'id="broker"' in page.text(), 70)
        assert "good" not in page.text().partition("<main")[2].partition("</main")[0]
        mosquitto.thaw()
        page.shows("clear")


def test_a_unit_cut_off_with_its_socket_open_is_unknown_before_its_will(mosquitto, tmp_path):
    with (
        watching(mosquitto.broker, tmp_path) as page,
        HostedBroker(mosquitto) as link,
        driving(van(link.broker, tmp_path / "v")),
    ):
        page.shows("clear")
        link.cut_off = True
        page.shows("unknown")
        assert page.dashboard.monitor.units["van"].presence.online
        link.cut_off = False


def test_a_unit_switched_off_while_the_broker_was_dead_is_unknown_until_heard(program, tmp_path):
    config = "allow_anonymous true\nautosave_interval 1\nautosave_on_changes true"
    with (
        Mosquitto(program("mosquitto"), tmp_path, config=config, keep=True) as server,
        watching(server.broker, tmp_path) as page,
    ):
        settings, units = van(server.broker, tmp_path / "v"), page.dashboard.monitor.units
        with driving(settings):
            page.shows("clear")
            saved = tmp_path / "mosquitto.db"
            wait_for(lambda: saved.exists() and b'"state":"clear"' in saved.read_bytes())
            server.process.kill()
            server.process.wait()
        wait_for(lambda: 'id="broker"' in page.text())
        server.start()
        wait_for(lambda: 'id="broker"' not in page.text() and units["van"].presence.online)
        assert (page.unit()["state"], units["van"].presence.report.state) == ("unknown", "clear")
        with driving(settings):
            page.shows("clear")


@pytest.mark.parametrize("wildcards_get_retained", [True, False])
def test_a_van_that_parks_with_a_dead_sensor_still_needs_attention(
    mosquitto, tmp_path, wildcards_get_retained
):
    samples = air(600)
    samples.values[:, 3] = 0
    with HostedBroker(mosquitto, wildcards_get_retained=wildcards_get_retained) as hosted:
        with watching(hosted.broker, tmp_path) as page:
            drive(van(mosquitto.broker, tmp_path / "v"), air(200))
            page.shows("offline")
            assert not page.unit()["attention"]
        drive(van(mosquitto.broker, tmp_path / "v"), samples)
        with watching(hosted.broker, tmp_path) as page:
            page.shows("offline")
            wait_for(lambda: page.unit()["drives_to_look_at"] == 1)
            page.web.post("/api/look", json={"unit": "van"})
            wait_for(lambda: "driver door" in page.unit()["detail"])
            assert page.unit()["attention"]


def test_two_units_with_one_id_are_reported_and_never_clear(mosquitto, tmp_path):
    drinking = Paced(air(1500, (600, 1500)))
    with (
        watching(mosquitto.broker, tmp_path) as page,
        running(van(mosquitto.broker, tmp_path / "a"), drinking, 900),
    ):
        page.shows("alcohol")
        with running(van(mosquitto.broker, tmp_path / "b"), Paced(air(1500)), 900):
            wait_for(lambda: "Two units use this id" in page.unit()["detail"])
            presence, seen = page.dashboard.monitor.units["van"].presence, set()

            def has_shown_both():
                seen.add((presence.report.state, page.unit()["state"]))
                return {"clear", "alcohol"} <= {cabin for cabin, _ in seen}

            wait_for(has_shown_both, 120)
            assert {shown for _, shown in seen} == {"alcohol"}


def test_a_second_dashboard_on_one_login_is_refused_and_takes_nothing(program, tmp_path):
    config = "allow_anonymous true\nuse_username_as_clientid true"
    with Mosquitto(program("mosquitto"), tmp_path, config=config) as server:
        login = replace(server.broker, username="dashboard")
        with watching(login, tmp_path / "first"):
            pass
        drive(van(replace(login, username="van"), tmp_path / "v"), air(*DRINK))
        with Dashboard(login, tmp_path / "second") as second:
            with pytest.raises(EthanoseError, match=r"another dashboard.*--take-over"):
                second.wait()
            assert second.monitor.units == {}
        with watching(login, tmp_path / "first") as page:
            wait_for(lambda: [each["faded"] for each in page.exposures()] == [True])
        with watching(login, tmp_path / "second", take_over=True) as page:
            page.shows("offline")


def test_alerts_that_the_broker_forgot_are_shown_as_a_gap_and_fetched(mosquitto, tmp_path):
    settings = van(mosquitto.broker, tmp_path / "v")
    with HostedBroker(mosquitto, session_s=3600) as hosted:
        with watching(hosted.broker, tmp_path) as page:
            wait_for(lambda: "for 1 h, which is less than was asked" in page.text("/settings"))
        mosquitto.restart()
        drive(settings, air(*DRINK))
        with watching(hosted.broker, tmp_path) as page:
            wait_for(lambda: page.unit().get("missed_alerts"))
            assert (page.exposures(), page.unit()["attention"]) == ([], True)
            assert "The broker kept no alerts" in page.text()
            with driving(settings):
                wait_for(lambda: page.unit()["missed_alerts"] == 0)
                (exposure,) = page.exposures()
                address = f"/api/recording?unit=van&exposure={exposure['exposure']}"
                wait_for(lambda: page.web.get(address).is_success)


UNIT_THAT_LOSES_POWER = """
import sys, time
from pathlib import Path
from ethanose.messaging.broker import Broker
from ethanose.unit.settings import Buzzer, Settings
from support.unit_rig import Paced, air, running
folder, broker, quiet = Path(sys.argv[2]), Broker(sys.argv[1]), Buzzer(fitted=False)
settings = Settings(unit_id="van", state_dir=folder, broker=broker, buzzer=quiet)
with running(settings, Paced(air(4000, (600, 4000))), 3260):
    time.sleep(600)
"""


def test_an_ignition_cut_leaves_figures_at_once_and_the_whole_curve_next_day(mosquitto, tmp_path):
    command = [sys.executable, "-c", UNIT_THAT_LOSES_POWER, mosquitto.url, tmp_path / "v"]
    with watching(mosquitto.broker, tmp_path) as page:
        with subprocess.Popen(command, cwd=Path(__file__).parents[1]) as unit:
            try:
                wait_for(lambda: any(each["duration_s"] > 2580 for each in page.exposures()), 180)
            finally:
                unit.kill()
        page.shows("offline")
        (at_once,) = page.exposures()
        address = f"/units/van/exposures/{at_once['exposure']}"
        assert (at_once["provisional"], at_once["course"]) == (True, "lasting")
        assert at_once["began"]
        assert at_once["peak"] == pytest.approx(4, rel=0.15)
        assert ("At least 4" in page.text(address), "Provisional" in page.text(address)) == (
            True,
        ) * 2
        wait_for(lambda: page.unit()["drives_to_look_at"] == 1)

        drive(van(mosquitto.broker, tmp_path / "v"), air(200))
        wait_for(lambda: "rovisional" not in page.text(address))
        (final,) = page.exposures()
        assert (final["peak"], final["place"]) == (at_once["peak"], at_once["place"])
        assert final["duration_s"] > 2580
        query = f"unit=van&exposure={final['exposure']}"
        (tmp_path / "curve.csv").write_text(page.text(f"/api/recording?{query}"), encoding="utf-8")
        time_s = read_recordings(tmp_path / "curve.csv")[0].samples.time_s
        assert (time_s[0] < 300, max(time_s[1:] - time_s[:-1]) <= 5) == (True, True)
        wait_for(lambda: "cut_off" in page.text("/api/drives?unit=van"))
        assert page.unit()["drives_to_look_at"] == 1


def test_removing_a_unit_wipes_its_retained_messages(mosquitto, tmp_path):
    def retained():
        with Listener(mosquitto.broker) as heard:
            heard.client.deliver("end", b"of the retained messages").result(60)
            wait_for(lambda: heard.on("end"))
            return {topic for topic, _, was_retained in heard.messages if was_retained}

    with watching(mosquitto.broker, tmp_path) as page:
        with running(van(mosquitto.broker, tmp_path / "v"), Paced(air(1500, (600, 1500))), 1400):
            wait_for(lambda: any(each["duration_s"] > 700 for each in page.exposures()))
            assert topics.state("van") in retained()
            page.web.post("/api/remove-unit", json={"unit": "van"})
        wait_for(lambda: not retained())
        assert (page.unit(), page.exposures()) == ({}, [])


def test_a_person_is_told_with_a_link_and_a_failing_destination_shows(mosquitto, tmp_path):
    with Webhook() as hook:
        options = {
            "notify_file": notify_file(tmp_path, hook),
            "public_url": "https://depot.example/",
        }
        with watching(mosquitto.broker, tmp_path, **options) as page:
            drive(van(mosquitto.broker, tmp_path / "v"), air(*DRINK))
            wait_for(lambda: "Someone may not be told" in page.text())
            assert page.web.post("/api/test-notification", json={}).status_code == 502
            assert hook.url.rpartition("/")[2] not in page.text("/settings")
            hook.start()
            ((_, body),) = wait_for(lambda: hook.got, 180)
            link = body.splitlines()[-1].removeprefix("https://depot.example")
            assert "It stayed like a drink" in page.text(link)
            assert page.web.post("/api/test-notification", json={}).is_success
            assert "Someone may not be told" not in page.text()
