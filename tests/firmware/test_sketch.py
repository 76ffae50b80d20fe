"""What the sketch sends."""

import re
from pathlib import Path

import numpy as np
import pytest

from ethanose.cabin import RATE_HZ
from ethanose.devices.frames import BAUD, Decoder

FIRMWARE = Path(__file__).parents[2] / "firmware"
INPUTS = (0, 1, 169, 329, 512, 1022, 1023, 776)


def frames(lines):
    return Decoder().feed(b"".join(lines))


def test_each_line_carries_the_voltages_of_its_own_moment(nano):
    rows = [tuple(np.roll(INPUTS, shift)) for shift in range(8)]
    assert [frame.counts for frame in frames(nano(rows))] == rows


def test_lines_are_numbered_and_keep_time_for_longer_than_the_watchdog_waits(nano):
    sequence, uptime_ms, _ = zip(*frames(nano([INPUTS] * 40)), strict=True)
    assert sequence == tuple(range(40))
    assert uptime_ms == pytest.approx(np.arange(1, 41) * 1000 / RATE_HZ, abs=2)


@pytest.mark.parametrize("mishap", ["reset", "hang"])
def test_after_a_reset_or_a_hang_it_starts_again_every_time(nano, mishap):
    sent = frames(nano([INPUTS, INPUTS, mishap] * 3))
    assert [(frame.sequence, frame.counts) for frame in sent] == [(0, INPUTS), (1, INPUTS)] * 3


def test_the_written_protocol_is_the_one_that_both_ends_speak(nano):
    readme = (FIRMWARE / "README.md").read_text(encoding="utf-8")
    example = re.search(r"^\$ETH.*", readme, re.MULTILINE)[0].encode() + b"\r\n"
    (frame,) = frames([example])
    assert nano([frame.counts] * (frame.sequence + 1))[-1] == example
    assert f"{BAUD} baud" in readme
    assert f"BAUD = {BAUD};" in next(FIRMWARE.glob("*/*.ino")).read_text(encoding="utf-8")
