"""The serial driver, on a pty."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.devices.bridge import SerialBridge
from ethanose.devices.frames import Decoder
from support.cable import Cable, cable, line  # noqa: F401
from support.converters import usb_port

AIR = (210.5, 180.0, 330.1, 250.0, 169.9, 300.0, 240.0)
INPUTS = (*AIR, 776)


@pytest.fixture
def connect(cable):  # noqa: F811
    """Gives a bridge that has read line 0."""
    bridges = []

    def connect(list_ports=list):
        bridges.append(bridge := SerialBridge(str(cable.path), list_ports=list_ports))
        assert comes_back(bridge, cable)
        return bridge

    yield connect
    for bridge in bridges:
        bridge.close()


@pytest.fixture
def wire(cable):  # noqa: F811
    return cable


def comes_back(bridge, wire):
    for sequence in range(10):
        wire.send(line(sequence, INPUTS))
        if (reading := bridge.read()).counts == AIR:
            return reading.fault is None
    return False


def missing(reading):
    return np.isnan(reading.counts).all()


@given(st.lists(st.binary(max_size=300), min_size=4, max_size=4), st.integers(1, 90))
def test_junk_between_lines_and_any_cutting_lose_no_line(junk, size):
    data = b"".join(each + line(sequence, INPUTS) for sequence, each in enumerate(junk))
    decoder = Decoder()
    frames = [f for at in range(0, len(data), size) for f in decoder.feed(data[at : at + size])]
    assert [(frame.sequence, frame.counts) for frame in frames] == [(n, INPUTS) for n in range(4)]


def test_no_changed_or_dropped_byte_gives_a_reading():
    good = line(12, INPUTS).rstrip()
    for at in range(len(good)):
        for byte in [b"", *(bytes([code]) for code in range(256) if code != good[at])]:
            assert not Decoder().feed(good[:at] + byte + good[at + 1 :] + b"\r\n")


@pytest.mark.parametrize("counts", [AIR, (*INPUTS, 1), (*AIR, 1024), (*AIR, -1), (*AIR, np.nan)])
def test_a_sound_checksum_does_not_excuse_an_impossible_line(counts):
    assert not Decoder().feed(line(0, counts))


def test_junk_half_a_line_a_banner_and_a_reset_counter_leave_only_whole_lines(connect, wire):
    bridge = connect()
    wire.send(b"\xff\x00" + line(50, [9] * 8)[:30] + b"optiboot\r\n")
    assert missing(bridge.read())
    wire.send(line(0, INPUTS)[:20])
    assert missing(bridge.read())
    wire.send(line(0, INPUTS)[20:])
    reading = bridge.read()
    assert (reading.counts, reading.fault) == (AIR, None)
    assert reading.supply_v == pytest.approx(5, abs=0.01)


def test_one_lost_line_is_a_gap_and_silence_is_a_fault(connect):
    bridge = connect()
    first, *later = (bridge.read() for _ in range(30))
    assert missing(first)
    assert first.fault is None
    assert all(missing(each) and "no valid line" in each.fault for each in later)


def test_a_reader_that_fell_behind_gets_the_newest_line_or_none(connect, wire):
    bridge = connect()
    wire.send(line(20, [9] * 8) + line(21, INPUTS))
    assert bridge.read().counts == AIR
    wire.send(line(21, INPUTS))
    assert missing(bridge.read()), "the same line again"
    wire.fill(b"".join(line(sequence, [9] * 8) for sequence in range(22, 80)))
    assert missing(bridge.read()), "a full buffer has dropped the newest"


def test_a_newer_sketch_is_refused_by_name(connect, wire):
    bridge = connect()
    wire.send(line(20, INPUTS, version=2))
    reading = bridge.read()
    assert missing(reading)
    assert "protocol 2" in reading.fault


def test_an_unplug_is_a_fault_until_the_same_name_is_back(connect, wire):
    bridge, path = connect(), wire.path
    wire.unplug()
    readings = [bridge.read() for _ in range(6)]
    assert all(missing(each) and str(path) in each.fault for each in readings)
    assert "plug in" in readings[-1].fault
    wire.plug(path)
    assert comes_back(bridge, wire)


def test_the_nano_is_found_under_another_name_among_a_modem_and_a_twin(connect, wire, tmp_path):
    ports = [usb_port(wire.path)]
    bridge, old_path = connect(lambda: ports), wire.path
    wire.unplug()
    assert bridge.read().fault
    modem, twin = Cable(old_path), Cable(tmp_path / "ttyUSB1")
    wire.plug(tmp_path / "ttyUSB2")
    ports[:] = (
        usb_port(modem.path, product=1),
        usb_port(twin.path, location="1-2"),
        usb_port(wire.path),
    )
    assert comes_back(bridge, wire)
    modem.unplug()
    twin.unplug()


def test_a_second_program_is_told_that_the_port_is_in_use_and_steals_nothing(connect, wire):
    bridge = connect()
    wire.send(line(20, INPUTS))
    assert "in use" in SerialBridge(str(wire.path)).read().fault
    assert bridge.read().counts == AIR


def test_a_file_that_is_no_port_is_a_fault(tmp_path):
    (path := tmp_path / "notes.txt").touch()
    assert "check the port's name" in SerialBridge(str(path)).read().fault
