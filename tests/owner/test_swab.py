"""The swab test, with the wipe carried from one sensor to the next."""

import socket
from contextlib import closing

import numpy as np
import pytest

from ethanose.detection import FrontEnd
from ethanose.messaging.payloads import AlertMessage, UnitState
from ethanose.owner.checks.parts import examine
from ethanose.owner.checks.swab import swab_test
from ethanose.owner.probe import unit_running
from ethanose.simulation import simulate
from ethanose.unit.sensor_socket import Link
from support.broker import Listener, mosquitto, wait_for  # noqa: F401
from support.car_owner import Cabin, owners_settings, running

pytestmark = pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets")


def wiped(cabin, testing, deaf, floating):
    """Once the unit is in a test, 15 s at each sensor, which would settle at 20x."""
    front_end, began_s, excess = FrontEnd(), None, np.zeros(7)
    for block in cabin:
        if began_s is None and testing():
            began_s = block.time_s[0]
        beside = -1 if began_s is None else (block.time_s[0] - began_s) // 15
        target = np.array([19.0 * (each == beside and each not in deaf) for each in range(7)])
        excess += (target - excess) * 0.5 / np.where(target > excess, 25, 45)
        level = front_end.log_conductance(block.values, "counts") + np.log1p(excess)
        block.values[:] = front_end.reading(level, "counts")
        for each in floating:
            block.values[:, each] = 0.95 * block.values[:, each - 1]
        yield block


def swab(settings, deaf=(), floating=(), then=lambda unit: None):
    cabin, units = Cabin(simulate("clean", duration_s=7200).samples, ahead_s=5), []
    blocks = wiped(cabin, lambda: any(unit.state().test for unit in units), deaf, floating)
    with running(settings, blocks) as unit:
        units.append(unit)
        found = {each.part: each for each in swab_test(settings, cabin.typed)}
        then(unit)
        return found, unit.state()


def test_a_passed_swab_raises_a_test_alert_and_its_date_is_published(mosquitto, tmp_path):  # noqa: F811
    settings = owners_settings(tmp_path, broker=mosquitto.broker, source="mock")
    with Listener(mosquitto.broker) as heard:

        def dated(unit):
            wait_for(lambda: any(s.last_swab for s in heard.on("ethanose/van/state", UnitState)))
            wait_for(lambda: heard.on("ethanose/van/alerts"))

        found, state = swab(settings, then=dated)
        assert all(alert.test for alert in heard.on("ethanose/van/alerts", AlertMessage))
    assert {each.grade for each in found.values()} == {"ok"}
    assert len(found) == 7 + 2
    assert str(state.last_swab) in examine(settings)[-1].message


def test_one_deaf_sensor_fails_it_and_no_date_is_noted(tmp_path):
    found, state = swab(owners_settings(tmp_path), deaf={4})
    assert [part for part, each in found.items() if each.grade == "fail"] == ["ch4"]
    assert state.last_swab is None


def test_an_input_that_echoes_its_neighbour_does_not_pass(tmp_path):
    found, _ = swab(owners_settings(tmp_path), floating={4})
    assert [part for part, each in found.items() if each.grade == "fail"] == ["ch4"]
    assert "copies" in found["ch4"].message


def test_seven_sensors_gone_deaf_together_are_found(tmp_path):
    found, state = swab(owners_settings(tmp_path), deaf=range(7))
    assert state.state == "clear"
    assert [each.grade for each in found.values()] == ["fail"] * 8


def test_it_does_not_begin_in_vapour_so_a_real_alert_stays_real(tmp_path):
    settings, cabin = owners_settings(tmp_path), Cabin(simulate("vapour-at-power-on").samples)
    with running(settings, cabin) as unit:
        (finding,) = swab_test(settings, cabin.typed)
        assert not unit.state().test
    assert "not begun: the state is alcohol" in finding.message


def test_a_test_ends_with_the_tool_that_declared_it(tmp_path):
    settings = owners_settings(tmp_path)
    with running(settings, Cabin(simulate("clean", duration_s=7200).samples)) as unit:
        assert (settings.state_dir / "unit.sock").stat().st_mode & 0o077 == 0
        with closing(Link.to(settings.state_dir)) as link:
            link.declare_test()
            wait_for(lambda: unit.state().test)
        wait_for(lambda: not unit.state().test)


def test_a_tool_that_stops_reading_is_dropped_and_the_unit_goes_on(tmp_path):
    settings = owners_settings(tmp_path)
    cabin = Cabin(simulate("clean", duration_s=7200).samples)
    with running(settings, cabin) as unit, closing(Link.to(settings.state_dir)) as link:
        link.declare_test()
        wait_for(lambda: unit.state().test)
        for _ in range(2500):
            cabin.typed()
        wait_for(lambda: not unit.state().test)


def test_a_unit_is_started_for_it_where_none_runs(tmp_path):
    settings = owners_settings(tmp_path, source="mock")
    with unit_running(settings):
        (finding,) = swab_test(settings, lambda: "q")
    assert "not begun" in finding.message
    assert Link.to(settings.state_dir) is None
