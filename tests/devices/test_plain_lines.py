"""Lines such as `212,187` from anyone's sketch."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.devices.bridge import SerialBridge
from ethanose.devices.plain_lines import PlainDecoder
from support.cable import cable  # noqa: F401


def decoded(data, top_count=1023):
    decoder = PlainDecoder(top_count)
    return [frame.counts for frame in decoder.feed(data)], decoder.problem


@pytest.mark.parametrize(
    "line",
    [
        "212,187\r\n",
        "212, 187\n",
        "212 187 \r",
        "212\t187\t\r\n",
        "212;187;\n\n",
        "212.00,187.00\r\n",
        "A0:212,A1:187\r\n",
        "MQ-3 value: 212 | Sensor 2 = 187\r\n",
    ],
)
def test_each_way_that_sketches_print_gives_the_same_counts(line):
    assert decoded(3 * line.encode()) == ([(212, 187)] * 2, None)


@given(st.integers(1, 8), st.integers(1, 30), st.data())
def test_joining_midway_and_any_cutting_give_only_whole_lines(width, size, data):
    row = st.tuples(*[st.integers(0, 1023)] * width)
    rows = data.draw(st.lists(row, min_size=4, max_size=4))
    lines = [(",".join(map(str, each)) + "\r\n").encode() for each in rows]
    stream = b"".join(lines)[data.draw(st.integers(0, len(lines[0]) - 3)) :]
    decoder = PlainDecoder(1023)
    pieces = (stream[at : at + size] for at in range(0, len(stream), size))
    counts = [frame.counts for piece in pieces for frame in decoder.feed(piece)]
    assert counts in (rows[1:], rows[2:])


@pytest.mark.parametrize(
    ("lines", "cure"),
    [
        ("2900,1400\n", "bits = 12"),
        ("61234,212,187\n", "only the sensors"),
        ("1,2,3,4,5,6,7,8,9\n", "over 8"),
        ("left: 212\nright: 187\n", "on one line"),
        ("Alcohol level 212 ppm\n", "prints text"),
        ("-5,187\n", "prints text"),
        (",187\n", "prints text"),
        ("212,,187\n", "prints text"),
        ("1.2.3\n", "prints text"),
        ("1" * 5000 + "\n", "prints text"),
        ("a:1 " * 60 + "!\n", "prints text"),
    ],
)
def test_lines_that_are_not_counts_are_refused_with_the_cure(lines, cure):
    counts, problem = decoded(4 * lines.encode())
    assert not counts and cure in problem


@pytest.fixture
def board(cable):  # noqa: F811
    with closing(SerialBridge(str(cable.path), ("ch0", "ch1"), list_ports=list)) as bridge:
        bridge.read()
        yield cable, bridge


def test_a_sketch_that_prints_once_a_second_is_no_fault_but_silence_is(board):
    wire, bridge = board
    wire.send(b"212,187\r\n" * 2)
    assert bridge.read() == ((212, 187), None, None, None, None)
    gaps = [bridge.read() for _ in range(12)]
    assert np.isnan([each.counts for each in gaps]).all()
    assert gaps[3].fault is None and "no valid line" in gaps[-1].fault


def test_a_column_that_has_gone_is_a_missing_sensor(board):
    wire, bridge = board
    wire.send(b"212,187\n212,187\n212\n212\n")
    np.testing.assert_equal(bridge.read().counts, (212, np.nan))


def test_after_a_full_buffer_half_a_line_is_not_a_reading(board):
    wire, bridge = board
    wire.send(b"212,187\n" * 2)
    bridge.read()
    wire.fill(b"212,187\n" * 400 + b"21")
    assert np.isnan(bridge.read().counts).all()
    wire.send(b"2,187\n")
    assert np.isnan(bridge.read().counts).all()
    wire.send(b"213,188\n")
    assert bridge.read().counts == (213, 188)


@pytest.mark.parametrize("baud", [9600, 115_200])
def test_the_baud_rate_is_found(board, baud):
    wire, bridge = board
    for _ in range(6):
        wire.send(b"212,187\r\n" if wire.is_at(baud) else b"\x00\xf8x\x80")
        reading = bridge.read()
    assert reading.counts == (212, 187)
