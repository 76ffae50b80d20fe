"""The faults that users of similar units report, each through the whole service."""

import math
import sys
from itertools import groupby
from types import ModuleType

import numpy as np
import pytest
from gpiozero.pins.mock import MockFactory
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from serial.tools.list_ports_common import ListPortInfo

from ethanose.detection import FrontEnd, Samples, State
from ethanose.devices.annunciator import BUZZER_GPIO, Annunciator
from ethanose.devices.bridge import SerialBridge
from ethanose.devices.mcp3008 import Mcp3008
from ethanose.devices.mockchip import MockMcp3008
from ethanose.modelfile import save_model
from ethanose.unit.clock import Clock
from ethanose.unit.service import Service, outputs
from ethanose.unit.settings import Buzzer
from ethanose.unit.sources import Live
from support.broker import wait_for
from support.cable import Cable, line
from support.unit_rig import (
    MODEL,
    Paced,
    air,
    alerts,
    drive,
    faults,
    go_to,
    journalled,
    kinds,
    running,
    states,
    windows,
)

DRINK = air(500, (200, 300))


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([0, 1023]) | st.integers(0, 1023),
    st.sampled_from([slice(None), slice(0, 1)]),
    st.sampled_from([0, 200]),
)
def test_any_code_on_one_channel_or_all_gives_a_number_or_a_named_fault(offline, code, where, row):
    samples = air(400)
    samples.values[row:, where] = code
    state = drive(offline, samples).state()
    assert (
        state.fault if state.state == "fault" else np.isfinite([state.score, state.strength]).all()
    )
    assert not (where == slice(None) and state.state == "clear")


def test_the_power_on_surge_is_warming_up_and_is_not_learned(online, heard):
    clean = air(300)
    levels = MODEL.front_end.log_conductance(clean.values, "counts")
    levels += np.log1p(5 * np.exp(-clean.time_s / 20))[:, None]
    drive(online, Samples(clean.time_s, MODEL.front_end.reading(levels, "counts")))
    wait_for(lambda: len(windows(heard)) == 60)
    assert [state for state, _ in groupby(w.state for w in windows(heard))] == [
        "warming_up",
        "clear",
    ]
    assert windows(heard)[11].state == "warming_up" and journalled(online.state_dir) == []
    assert windows(heard)[-1].baselines == pytest.approx(clean.values.mean(axis=0), rel=0.03)


@pytest.mark.parametrize("byte", [0x00, 0xFF])
@pytest.mark.parametrize("from_s", [-1, 150])
def test_a_chip_that_stops_answering_is_a_fault_until_it_is_back(online, heard, byte, from_s):
    with running(online, feed := Paced(air(500)), from_s):
        go_to(feed, from_s)
        feed.chip.stuck_byte = byte
        go_to(feed, 200)
        feed.chip.stuck_byte = None  # the driver opens it again, and must set its clock again
        go_to(feed, 490)
        wait_for(lambda: len(windows(heard)) == 98)
    assert {w.state for w in windows(heard) if from_s + 11 <= w.time_s <= 200} == {"fault"}
    assert any("MCP3008" in (state.fault or "") for state in states(heard))
    assert (states(heard)[-1].state, states(heard)[-1].faults) == ("clear", ())


@pytest.mark.parametrize("load_kohm", [1, 10, 200])
def test_another_load_resistor_gives_the_same_verdict_or_a_fault(offline, tmp_path, load_kohm):
    front_end = FrontEnd(load_kohm=load_kohm)
    model = replace(MODEL, conditioning=replace(MODEL.conditioning, front_end=front_end))
    save_model(tmp_path / "model.json", model)
    settings = replace(offline, model=tmp_path / "model.json")
    state = drive(settings, air(280, (200, 300), model=model)).state()
    coarse = state.state == "fault" and "coarse" in {sensor.health for sensor in state.sensors}
    assert state.state == "alcohol" or (coarse and load_kohm != 10)


def test_the_buzzer_sounds_with_no_network_and_the_button_leaves_the_alert(offline, monkeypatch):
    pins = MockFactory()
    monkeypatch.setattr(
        "ethanose.unit.service.outputs.Annunciator",
        lambda *gpios: Annunciator(*gpios, lambda: pins),
    )
    with running(replace(offline, buzzer=Buzzer(fitted=True)), feed := Paced(DRINK), 0) as service:
        go_to(feed, 190)
        buzzer = pins.pin(BUZZER_GPIO)
        assert not any(each.state for each in buzzer.states)
        go_to(feed, 250)
        wait_for(lambda: any(each.state for each in buzzer.states))
        pins.pin(Buzzer().button_gpio).drive_low()
        wait_for(lambda: service._outputs.buzzer.silenced)
        go_to(feed, 280)
        assert service.state().state == "alcohol" and not buzzer.state


def test_a_test_alert_sounds_the_buzzer_for_a_moment(offline, monkeypatch):
    pins = MockFactory()
    monkeypatch.setattr(outputs, "Annunciator", lambda *gpios: Annunciator(*gpios, lambda: pins))
    with running(replace(offline, buzzer=Buzzer(fitted=True)), feed := Paced(DRINK), 0) as service:
        go_to(feed, 1)
        shown = []
        monkeypatch.setattr(service._outputs.buzzer, "show", shown.append)
        monkeypatch.setattr(outputs, "TEST_SOUND_S", 0.2)
        service._outputs.sound_test()
        wait_for(lambda: shown == ["alcohol", "warming_up"])


def test_gpio_that_cannot_open_is_named_and_alerts_go_on(online, heard, monkeypatch):
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    monkeypatch.setitem(sys.modules, "lgpio", ModuleType("lgpio"))  # pip's empty stub
    drive(replace(online, buzzer=Buzzer(fitted=True)), DRINK)
    wait_for(lambda: kinds(alerts(heard)) == ["raised", "cleared"])
    assert "python3-lgpio" in faults(states(heard)[-1])["buzzer"]


class Nano(Live):
    """Writes each tick's bytes to a cable just before the real serial driver reads them."""

    def __init__(self, cable, tmp_path):
        self.cable, self.limit_s, self.reached_s = cable, 0, -1
        self._counts = iter(air(600).values.tolist())
        self._sent = 0
        super().__init__(SerialBridge(str(cable.path), list_ports=self._ports), tmp_path)

    until = Paced.until

    def _ports(self):
        port = ListPortInfo(str(self.cable.path), skip_link_detection=True)
        port.vid, port.pid = 0x1A86, 0x7523
        return [port] if self.cable.path else []

    def read(self):
        counts, self._sent = [*next(self._counts), 0], self._sent + 1
        if self.cable.path:
            junk = (
                b"\xff\x00Nano ready\r\n" + line(9, [1023] * 8)[:30]
                if self._sent % 40 == 0
                else b""
            )
            self.cable.send(junk + line(self._sent % 40, counts))  # the counter restarts too
        return super().read()


def test_serial_junk_counts_for_nothing_and_an_unplug_is_a_fault_until_the_nano_returns(
    online, heard, tmp_path
):
    cable = Cable(tmp_path / "ttyUSB0")
    with running(online, feed := Nano(cable, tmp_path), 0) as service:
        go_to(feed, 150)
        assert service.state().state == "clear" and not service.state().simulated
        cable.unplug()
        go_to(feed, 170)
        assert service.state().state == "fault" and "ttyUSB0" in service.state().fault
        cable.plug(tmp_path / "ttyUSB1")
        go_to(feed, 400)
        assert (service.state().state, service.state().faults) == ("clear", ())
    cable.unplug()
    assert max(each or 0 for window in windows(heard) for each in window.readings) < 400


def test_ticks_keep_to_the_half_second_and_a_stall_leaves_a_gap(tmp_path, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr("ethanose.unit.clock.time", type("Time", (), {"monotonic": lambda: now[0]}))
    clock, feed, ticks_s = Clock(), Live(Mcp3008(open_spi=MockMcp3008().open), tmp_path), []
    for work_s in 0.1, 0.4, 0.6, 0.1, 3.2, 0.1, 0.1:
        ticks_s.append(feed.next_time_s(clock))
        now[0] += max(clock.until(ticks_s[-1]), 0) + work_s
    assert ticks_s == [0, 0.5, 1, 1.5, 2, 5, 5.5]


@pytest.mark.parametrize(
    ("on_a_pi", "up_s", "first_s"), [(True, 25.2, 25), (True, 3000, 0), (False, 25.2, 0)]
)
def test_the_boot_of_a_pi_counts_towards_the_warm_up(
    offline, tmp_path, monkeypatch, on_a_pi, up_s, first_s
):
    booted = type("Time", (), {"monotonic": lambda: up_s})
    monkeypatch.setattr("ethanose.unit.sources.time", booted)
    monkeypatch.setattr("ethanose.unit.sources.PI_SERIAL", tmp_path / ("" if on_a_pi else "none"))
    chip, counts = MockMcp3008(), iter(air(60).values.tolist())

    class Briefly(Live):
        def read(self):
            chip.feed(next(counts), 5.0)
            if service.state().state is State.CLEAR:
                service.stop()
            return super().read()

    feed = Briefly(Mcp3008(open_spi=chip.open), tmp_path)
    service = Service(offline, lambda model: feed, Clock(math.inf))
    service.run()
    assert service.state().since_s == 45
    assert service.state().coverage.warming_up_s == 40 - first_s


def test_temperature_humidity_and_a_sagging_supply_are_picked_up_where_fitted(tmp_path):
    files = {"0/name": "rpi_volt", "0/in0_lcrit_alarm": "1"}
    files |= {"1/temp1_input": "21500", "1/humidity1_input": "40000"}
    for name, text in files.items():
        (path := tmp_path / f"class/hwmon/hwmon{name}").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="ascii")
    feed = Live(Mcp3008(open_spi=MockMcp3008().open), tmp_path)
    wait_for(lambda: feed.read()[-2:] == (21.5, 40))
    assert "sagged" in feed.faults()["power"]
    (tmp_path / "class/hwmon/hwmon0/in0_lcrit_alarm").write_text("0", encoding="ascii")
    assert "sagged" in feed.faults()["power"]  # for long enough to be seen
    feed.close()
