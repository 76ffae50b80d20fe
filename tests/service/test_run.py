"""`ethanose run` as a user starts it, and `mock:FILE` against `replay`."""

import json
import math
import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace as changed

import numpy as np
import pytest
from msgspec.structs import replace

from ethanose.detection import FrontEnd, Samples, replay
from ethanose.errors import EthanoseError
from ethanose.messaging import topics
from ethanose.modelfile import save_model
from ethanose.recordings.reader import read_recording
from ethanose.recordings.writer import write_recording
from ethanose.training.recipe import Options, train
from ethanose.unit.clock import Clock
from ethanose.unit.service.loop import Service
from support.broker import wait_for
from support.unit_rig import (
    MODEL,
    air,
    alerts,
    journalled,
    kinds,
    outbox,
    process,
    recording,
    states,
    windows,
)

HEAVY = (
    "sklearn",
    "scipy",
    "numba",
    "polars",
    "plotly",
    "joblib",
    "rich",
    "jinja2",
    "apprise",
    "nacl",
    "http",
)


def model_of(sensors, rate_hz):
    """The shipped model's conditioning and band, for other sensors; its SVM never objects."""
    spec, many = MODEL.conditioning, len(sensors)
    clean_air = replace(
        spec.clean_air,
        centre=spec.clean_air.centre[:1] * many,
        spread=spec.clean_air.spread[:1] * many,
    )
    spec = replace(
        spec, sensors=sensors, sample_s=1 / rate_hz, window_s=max(5, 5 / rate_hz),
        clean_air=clean_air, low=spec.low[:1] * many, span=spec.span[:1] * many,
    )  # fmt: skip
    svm = replace(
        MODEL.svm, features=tuple(spec.feature_names[:1]), mean=(0.0,), scale=(1.0,),
        support_vectors=((0.0,),), weights=(0.0,), intercept=1.0,
    )  # fmt: skip
    return replace(MODEL, conditioning=spec, svm=svm)


@pytest.mark.parametrize(("sensors", "rate_hz"), [("a", 2), ("abc", 0.2), ("abcdefgh", 3)])
def test_a_file_through_the_mock_chip_gives_what_replay_gives(
    online, heard, tmp_path, sensors, rate_hz
):
    model, file = model_of(tuple(sensors), rate_hz), tmp_path / "drive.csv"
    whole = air(700, (300, 450), model=model, rate_hz=rate_hz)
    time_s = whole.time_s.round(3)
    whole.values[50:52, 0] = whole.values[90] = np.nan
    samples = Samples(time_s, whole.values, 5 + time_s / 60, 80 - time_s / 30, 5 - time_s / 9e3)
    write_recording(file, recording(samples[(time_s < 600) | (time_s > 660)], model))
    save_model(tmp_path / "model.json", model)
    settings = replace(online, source=f"mock:{file}", model=tmp_path / "model.json")
    Service(settings, clock=Clock(math.inf)).run()
    wait_for(lambda: b"offline" in heard.on(topics.status("van")))
    expected = replay(model, read_recording(file))
    assert {window.state for window in expected} >= {"warming_up", "clear", "alcohol"}
    assert [(w.time_s, w.state, w.health, w.score) for w in windows(heard)] == [
        (w.time_s, w.state, w.health, w.score and round(w.score, 3)) for w in expected
    ]


def test_a_real_exposure_through_the_mock_chip_reaches_mosquitto_sub(
    shared, mosquitto, heard, program, cli, tmp_path
):
    front_end, sensors = FrontEnd(load_kohm=200), ("mq3a", "mq3b")

    def as_counts(path):
        real = read_recording(path, sensors)
        counts = front_end.convert(real.samples.values, "kohm", "counts").round().clip(0, 1023)
        return changed(
            real, unit="counts", samples=changed(real.samples, values=counts), group=path.name
        )

    files = sorted((shared / "data/gas/mq3-onsets").glob("*_R*.csv"))
    options = Options(warm_up_s=0, front_end=front_end, jobs=1)
    save_model(model := tmp_path / "model.json", train([as_counts(f) for f in files[::8]], options))
    write_recording(held_out := tmp_path / "held-out.csv", as_counts(files[61]))

    subscriber = [program("mosquitto_sub"), "-h", "127.0.0.1", "-p", str(mosquitto.port), "-q", "1"]
    subscriber += ["-t", "ethanose/van/alerts", "-c", "-i", "phone"]
    subprocess.run([*subscriber, "-E"], check=True)  # subscribes, and leaves the session
    options = "--model", model, "--broker", mosquitto.url, "--state-dir", tmp_path / "state"
    with process("--source", f"mock:{held_out}", "--speed", 200, *options) as unit:
        assert unit.wait(120) == 0
    alert = json.loads(subprocess.check_output([*subscriber, "-C", "1", "-W", "60"]))
    assert alert["kind"] == "raised" and 10 < alert["time_s"] <= 25
    replayed = cli("replay", held_out, "--model", model, "--json").stdout.splitlines()
    wait_for(lambda: len(windows(heard)) == len(replayed))
    assert [w.state for w in windows(heard)] == [json.loads(each)["state"] for each in replayed]


@pytest.mark.skipif(sys.platform != "linux", reason="systemd's ways")
def test_under_systemd_it_notifies_reloads_stops_cleanly_and_stays_light(
    mosquitto, heard, tmp_path
):
    config, better = tmp_path / "unit.toml", replace(MODEL, calibrated=True)
    text = f'source = "mock"\nstate_dir = "state"\n[broker]\nurl = "{mosquitto.url}"\n'
    config.write_text(text, encoding="utf-8")
    save_model(tmp_path / "better.json", better)
    name = f"ethanose-test-{os.getpid()}"
    env = os.environ | {"NOTIFY_SOCKET": f"@{name}", "PYTHONPROFILEIMPORTTIME": "1"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(60)
        with (
            (tmp_path / "log").open("w+", encoding="utf-8") as log,
            process("--config", config, "--speed", 500, env=env, stderr=log) as unit,
        ):
            assert [systemd.recv(100) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
            config.write_text('model = "better.json"\n' + text, encoding="utf-8")
            unit.send_signal(signal.SIGHUP)
            wait_for(lambda: any(state.model.id == better.id for state in states(heard)))
            wait_for(lambda: alerts(heard))
            unit.terminate()
            assert unit.wait(60) == 0
    wait_for(lambda: heard.on(topics.status("van")) == [b"online", b"offline"])
    assert journalled(tmp_path / "state")[0] == alerts(heard)[0] and states(heard)[0].simulated
    said = (tmp_path / "log").read_text(encoding="utf-8").splitlines()
    imported = {line.split("|")[-1].strip() for line in said if line.startswith("import time")}
    assert "numpy" in imported and imported.isdisjoint(HEAVY)


def test_a_killed_unit_goes_offline_by_its_will(mosquitto, heard, tmp_path):
    with process("--source", "mock", "--broker", mosquitto.url, "--state-dir", tmp_path):
        wait_for(lambda: heard.on(topics.status("van")))
    wait_for(lambda: heard.on(topics.status("van")) == [b"online", b"offline"])


def test_a_file_ends_without_its_broker_and_says_what_waits(
    online, mosquitto, monkeypatch, caplog, tmp_path
):
    monkeypatch.setattr("ethanose.unit.service.loop.DELIVER_S", 0.3)
    write_recording(file := tmp_path / "drive.csv", recording(air(250, (200, 300))))
    mosquitto.stop()
    Service(replace(online, source=f"mock:{file}"), clock=Clock(math.inf)).run()
    assert kinds(outbox(online.state_dir)) == ["raised"]
    assert "wait in the journal" in caplog.text


@pytest.mark.parametrize(
    ("change", "cure"),
    [
        ({"source": "usb"}, "serial:PORT, mock or mock:FILE"),
        ({"source": "serial:"}, "serial:PORT, mock or mock:FILE"),
        ({"source": "mock:{}/absent.csv"}, "absent.csv"),
        ({"source": "mock:{}/twelve-bit.csv"}, "twelve-bit.csv: the mock chip takes counts"),
        ({"source": "mock:{}/early.csv"}, "early.csv: time_s must count from power-on"),
        ({"source": "mock", "model": "{}/twelve-bit.csv"}, "damaged, or not a model"),
    ],
)
def test_what_the_owner_must_mend_is_refused_before_anything_is_written(
    offline, tmp_path, change, cure
):
    samples = air(10)
    write_recording(
        tmp_path / "twelve-bit.csv", recording(changed(samples, values=samples.values * 8))
    )
    write_recording(tmp_path / "early.csv", recording(changed(samples, time_s=samples.time_s - 5)))
    change = {key: value.format(tmp_path) for key, value in change.items()}
    if "model" in change:
        change["model"] = tmp_path / change["model"]
    with pytest.raises(EthanoseError, match=cure):
        Service(replace(offline, **change))
    assert not offline.state_dir.exists()


@pytest.mark.parametrize("speed", ["0", "nan"])
def test_a_speed_that_is_none_is_refused(cli, tmp_path, speed):
    result = cli("run", "--source", "mock", "--state-dir", tmp_path, "--speed", speed)
    assert result.exit_code == 2 and "must be above 0" in result.output


def test_the_http_client_whose_import_is_put_off_is_there_when_it_is_used():
    script = """
import sys, ethanose.unit.footprint as footprint
footprint.keep_small()
import paho.mqtt.client, urllib.request
assert "http" not in sys.modules
assert urllib.request.pathname2url("a b") == "a%20b" and "http" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
