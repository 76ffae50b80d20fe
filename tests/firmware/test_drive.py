"""A simulated drive as voltages on the Nano's pins, through the real sketch and serial driver."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from ethanose.cabin import RATE_HZ
from ethanose.calibration.fitting import calibrate
from ethanose.detection import AlertKind, Detector, State
from ethanose.devices.bridge import SerialBridge
from ethanose.devices.source import stack
from ethanose.messaging import topics
from ethanose.messaging.payloads import AlertMessage, Telemetry, UnitState
from ethanose.modelfile import load_model, save_model
from ethanose.simulation import simulate
from support.broker import Listener, mosquitto, wait_for  # noqa: F401
from support.cable import cable  # noqa: F401

CORRUPT_S, LOST_S, RESET_S, UNPLUG_S, PLUG_S, DRINK_S, END_S = 61, 71, 80, 90, 100, 150, 190
FIVE_VOLTS = 776


@pytest.fixture(scope="module")
def model():
    return calibrate(load_model(None), [simulate("clean", drive=day) for day in (0, 1)])


@pytest.fixture(scope="module")
def counts():
    return simulate("open-drink", warm=True, duration_s=END_S, start_s=DRINK_S).samples.values


@pytest.fixture(scope="module")
def lines(nano, counts):
    steps = [(*row, FIVE_VOLTS) for row in counts]
    steps.insert(int(RESET_S * RATE_HZ), "reset")
    return nano(steps)


def test_an_exposure_ends_as_an_mqtt_alert(lines, model, cable, mosquitto, tmp_path):  # noqa: F811
    save_model(tmp_path / "model.json", model)
    command = [sys.executable, "-m", "ethanose", "run", "--source", f"serial:{cable.path}"]
    command += ["--broker", mosquitto.url, "--unit-id", "nano", "--speed", "100"]
    command += ["--model", tmp_path / "model.json", "--state-dir", tmp_path / "state"]
    with (
        Listener(mosquitto.broker) as heard,
        subprocess.Popen(command) as unit,
    ):
        try:
            wait_for(lambda: heard.on(topics.status("nano")))
            for line in lines:  # in step with the unit, however busy this machine is
                cable.send(line)
                wait_for(lambda: not cable.unread())
            alert = wait_for(lambda: heard.on(topics.alerts("nano"), AlertMessage))[0]
            cable.unplug()
            wait_for(lambda: "no such port" in str(heard.on(topics.state("nano"), UnitState)[-1]))
        finally:
            unit.terminate()
        windows = heard.on(topics.windows("nano"), Telemetry)
    assert (alert.kind, alert.simulated) == (AlertKind.RAISED, False)
    before = [window for window in windows if window.time_s < alert.time_s]
    assert before[-1].supply_v == pytest.approx(5, abs=0.01)
    assert State.CLEAR in {window.state for window in before}


def test_each_mishap_gives_the_right_state_and_no_wrong_reading(lines, counts, model, cable):  # noqa: F811
    path, readings = cable.path, []
    with closing(SerialBridge(str(path))) as bridge:
        for tick, line in enumerate(lines):
            time_s = tick / RATE_HZ
            if time_s == CORRUPT_S:
                cable.send(line.replace(b".0,", b".8,", 1))
            elif time_s == LOST_S:
                pass
            elif time_s == RESET_S - 0.5:  # the reset cuts a line short
                cable.send(line[:25] + b"\xff")
            elif time_s == UNPLUG_S:
                cable.unplug()
            elif time_s == PLUG_S:
                cable.plug(path)
            elif cable.path:
                cable.send(line)
            readings.append(bridge.read())
    samples = stack(np.arange(len(lines)) / RATE_HZ, readings)
    known = ~np.isnan(samples.values)
    assert (samples.values[known] == counts[known]).all()
    gaps_s = [time_s for time_s in samples.time_s[~known[:, 0]] if 0 < time_s < UNPLUG_S]
    assert gaps_s == [CORRUPT_S, LOST_S, RESET_S - 0.5]

    state_at = {each.time_s: each.state for each in Detector(model).feed(samples)}
    assert {state_at[time_s] for time_s in range(CORRUPT_S - 1, UNPLUG_S + 5, 5)} == {State.CLEAR}
    assert state_at[UNPLUG_S + 5] is state_at[PLUG_S] is State.FAULT
    assert state_at[DRINK_S] is State.CLEAR
    assert state_at[END_S] is State.ALCOHOL
