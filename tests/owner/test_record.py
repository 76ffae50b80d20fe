"""`ethanose record` labels what the owner marks, and loses nothing."""

import contextlib
import os
import runpy
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from ethanose.errors import EthanoseError
from ethanose.modelfile import load_model
from ethanose.owner import keys
from ethanose.owner.export import reading
from ethanose.owner.probe import probing
from ethanose.owner.record import Take, record
from ethanose.recordings.dataset import read_dataset, recording_files
from ethanose.recordings.reader import read_recording
from ethanose.recordings.writer import write_recording
from ethanose.simulation import simulate
from support.broker import wait_for
from support.car_owner import Cabin, owners_settings, running

posix = pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets or a pty")


def take(settings, folder, typed, kind="alcohol", length_s=1800):
    model = load_model(settings.model)
    with probing(settings, model, speed=float("inf")) as probe:
        return " ".join(record(probe, folder, Take(kind, length_s), typed))


def presses(at_s):
    """A keyboard that is asked once a sample."""
    times_s = iter(np.arange(0, 1e4, 0.5))
    return lambda: at_s.get(next(times_s), "")


@pytest.fixture
def drink(tmp_path):
    made = simulate("open-drink", duration_s=500, start_s=300, with_climate=True)
    write_recording(tmp_path / "drink.csv", made)
    return made, owners_settings(tmp_path, source=f"mock:{tmp_path / 'drink.csv'}")


def test_the_owner_is_led_from_warm_up_to_airing_and_the_marks_are_the_labels(
    drink, tmp_path, capsys
):
    made, settings = drink
    said = take(
        settings, tmp_path / "set", presses({300: " ", 300.5: "  ", 460: "\n"}), length_s=480
    )
    (saved,) = read_dataset(tmp_path / "set")
    assert np.array_equal(saved.samples.values, made.samples.values[:960])
    assert np.array_equal(saved.samples.temperature_c, made.samples.temperature_c[:960])
    assert saved.samples.time_s[saved.alcohol][[0, -1]].tolist() == [300, 459.5]
    assert saved.simulated
    assert "8:00, 2:40 of it alcohol" in said
    steps = ["warming up", "clean air first", "Open the drink", "Onset marked", "aired"]
    lines = capsys.readouterr().out.splitlines()
    assert all(step in line for step, line in zip(steps, lines, strict=True))


def test_a_drink_that_was_never_marked_stays_out_of_the_data_set(drink, tmp_path):
    said = take(drink[1], tmp_path / "set", presses({400: "Q"}))
    assert "No onset was marked" in said
    assert recording_files(tmp_path / "set") == []
    (kept,) = (tmp_path / "set").iterdir()
    assert len(kept.read_text().splitlines()) == 801


def test_vapour_in_a_clean_recording_is_pointed_out(drink, tmp_path):
    assert "saw alcohol vapour" in take(drink[1], tmp_path / "set", str, kind="clean")


def test_each_recording_gets_a_new_file_and_the_scarcer_kind_is_offered(cli, tmp_path):
    words = "--source", "mock", "--speed", "inf", "--minutes", 0.5, "--state-dir", tmp_path / "s"
    cli("record", "clean", "--out", tmp_path / "set", *words)
    offered = cli("record", "--out", tmp_path / "set", *words, input="clean\n").output
    assert "[alcohol]" in offered
    assert "2 clean and 0 alcohol" in offered
    assert [len(each.samples) for each in read_dataset(tmp_path / "set")] == [60, 60]


def test_a_recording_shorter_than_a_window_leaves_no_file(tmp_path):
    (tmp_path / "zeros.csv").write_text(
        "time_s,ch0,ch1,ch2,ch3,ch4,ch5,ch6\n0,1,1,1,1,1,1,1\n0.5,1,1,1,1,1,1,1\n"
    )
    settings = owners_settings(tmp_path, source=f"mock:{tmp_path / 'zeros.csv'}")
    assert "nothing was kept" in take(settings, tmp_path / "set", str)
    assert not list((tmp_path / "set").iterdir())


def test_a_full_disk_keeps_what_was_written(drink, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(EthanoseError, match="No space left"):
        take(drink[1], tmp_path / "set", str, kind="clean")
    assert len(read_dataset(tmp_path / "set")[0].samples) == 21


@posix
def test_it_shares_a_running_unit_whose_alert_is_then_a_test(tmp_path):
    settings, made = owners_settings(tmp_path), simulate("open-drink", start_s=600)
    cabin = Cabin(made.samples)
    marks = iter(" ")
    cabin.keys = lambda: (
        "q" if cabin.time_s > 900 else next(marks, "") if cabin.time_s > 600 else ""
    )
    with running(settings, cabin):
        wait_for(lambda: cabin.time_s > 150)
        take(settings, tmp_path / "set", cabin.typed)
    (saved,) = read_dataset(tmp_path / "set")
    rows = (2 * saved.samples.time_s).astype(int)  # time still counts from power-on
    assert rows[0] >= 300 and (np.diff(rows) == 1).all()
    assert np.array_equal(saved.samples.values, made.samples.values[rows])
    with reading(settings.state_dir) as journal:
        assert {alert.test for alert, _ in journal.alerts()} == {True}


@posix
def test_in_a_terminal_a_kill_loses_no_sample_that_was_shown(tmp_path):
    owner, terminal = os.openpty()
    os.set_blocking(owner, False)
    words = [
        "record",
        "alcohol",
        "--source",
        "mock",
        "--speed",
        "4",
        "--out",
        "set",
        "--state-dir",
        "s",
    ]
    process = subprocess.Popen(
        [sys.executable, "-m", "ethanose", *words],
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
        stdin=terminal,
        stdout=terminal,
    )
    screen = bytearray()

    def shows(text):
        with contextlib.suppress(BlockingIOError):
            screen.extend(os.read(owner, 1 << 16))
        return text in screen

    try:
        wait_for(lambda: shows(b"driver headrest"))
        os.write(owner, b" ")
        wait_for(lambda: shows(b"label: alcohol") and shows(b"0:06 of"))
    finally:
        process.kill()
        process.wait()
        os.close(owner)
        os.close(terminal)
    saved = read_recording(tmp_path / "set/simulated-alcohol-001.csv")
    assert saved.samples.time_s[-1] >= 6
    assert saved.alcohol[-1] and not saved.alcohol[0]


@posix
def test_a_dropped_connection_ends_it_as_ctrl_c_does(tmp_path):
    words = ["record", "alcohol", "--source", "mock", "--speed", "20", "--state-dir", "s"]
    command = [sys.executable, "-m", "ethanose", *words]
    path = tmp_path / "recordings/simulated-alcohol-001.csv"
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL) as process:
        wait_for(lambda: path.exists() and path.stat().st_size > 1000)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 0
    assert [each.suffix for each in path.parent.iterdir()] == [".unmarked"]


def test_on_windows_keys_come_from_the_console_and_arrows_are_not_letters(monkeypatch):
    waiting = list(" \xe0Qq")  # space, Page Down, q
    console = SimpleNamespace(kbhit=lambda: bool(waiting), getwch=lambda: waiting.pop(0))
    with monkeypatch.context() as windows:
        windows.setitem(sys.modules, "msvcrt", console)
        windows.setitem(sys.modules, "termios", None)
        windows.setattr(sys, "platform", "win32")
        keyboard = runpy.run_path(keys.__file__)["keyboard"]
    with keyboard() as typed:
        assert (typed(), typed()) == (" q", "")
