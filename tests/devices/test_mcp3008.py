"""The real driver against the mock chip."""

import errno
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.devices.mcp3008 import Mcp3008
from ethanose.devices.mockchip import MockMcp3008
from ethanose.devices.source import Reading, channels_of, stack
from ethanose.errors import EthanoseError

AIR = (210, 180, 330, 250, 169, 300, 240)
rows = st.lists(st.sampled_from([0, 1023]) | st.integers(0, 1023), min_size=7, max_size=7)


def wired(counts=AIR, supply_v=None, **how):
    chip = MockMcp3008(**how)
    chip.feed(counts, supply_v)
    return chip, Mcp3008(open_spi=chip.open, **how)


def is_down(reading):
    return reading.fault and np.isnan(reading.counts).all()


def test_the_mock_answers_with_the_bytes_of_the_datasheet():
    chip, _ = wired([0, 0, 0, 0, 0, 0x2A5, 0])
    chip.open().max_speed_hz = 100_000
    replies = [chip.xfer2([1, 0x80 | 5 << 4, 0]) for _ in range(20)]
    assert {(high & 7, low) for _, high, low in replies} == {(0x2, 0xA5)}
    assert len({high for _, high, _ in replies}) > 1, "the bits before the null bit float"
    _, high, low = chip.xfer2([0b11101_000, 0, 0])  # the start bit may come anywhere
    assert (high << 8 | low) >> 7 == 0x2A5 & 0x1FF


@given(rows)
def test_any_code_comes_back_as_it_was_fed(counts):
    _, adc = wired(counts, supply_v=5.0)
    reading = adc.read()
    assert (reading.counts, reading.fault) == (tuple(counts), None)


def test_the_default_clock_gives_garbage_so_the_driver_sets_it_at_every_open():
    chip, adc = wired()
    assert len({tuple(chip.open().xfer2([1, 0x80, 0])[1:]) for _ in range(20)}) > 10
    for _ in range(3):
        assert adc.read().counts == AIR
        adc.close()


@pytest.mark.parametrize("supply_v", [None, 5.0])
@pytest.mark.parametrize("reads_before", [0, 5])
@pytest.mark.parametrize("byte", [0x00, 0xFF])
def test_a_missing_chip_is_a_fault_until_it_is_back(byte, reads_before, supply_v):
    chip, adc = wired(supply_v=supply_v)
    for _ in range(reads_before):
        adc.read()
    chip.stuck_byte = byte
    assert all(is_down(adc.read()) for _ in range(3))
    assert "MCP3008" in adc.read().fault
    chip.stuck_byte = None
    assert adc.read().counts == AIR


def test_a_bus_error_is_a_fault_and_the_bus_is_opened_again():
    chip, adc = wired()
    adc.read()
    chip.close()
    assert is_down(adc.read())
    assert adc.read().counts == AIR


@pytest.mark.parametrize(
    ("code", "cure"),
    [(errno.ENOENT, "raspi-config"), (errno.EACCES, "group spi"), (None, "install")],
)
def test_a_bus_that_cannot_be_opened_names_the_cure(monkeypatch, code, cure):
    def refuse(bus, chip_select):
        raise OSError(code, "refused")

    spidev = SimpleNamespace(SpiDev=lambda: SimpleNamespace(open=refuse))
    monkeypatch.setitem(sys.modules, "spidev", spidev if code else None)
    reading = Mcp3008().read()
    assert is_down(reading)
    assert cure in reading.fault


def test_a_floating_input_echoes_the_one_before():
    _, adc = wired([100, 200, np.nan, 400, 500, 600, 700])
    assert adc.read().counts[1:4] == (200, 200, 400)


@pytest.mark.parametrize("supply_v", [3.0, 4.3, 5.0, 5.8])
def test_the_reference_divider_gives_the_supply_from_the_first_sample(supply_v):
    assert wired(supply_v=supply_v)[1].read().supply_v == pytest.approx(supply_v, abs=0.01)


@given(rows | st.integers(1, 1023).map(lambda count: [count] * 7), st.sampled_from([None, 0.0]))
def test_an_eighth_input_that_floats_or_is_grounded_is_never_taken_for_a_supply(counts, supply_v):
    assert wired(counts, supply_v)[1].read().supply_v is None


def test_a_reference_once_seen_shows_when_the_supply_goes():
    chip, adc = wired(supply_v=5.0)
    adc.read()
    chip.feed(AIR, supply_v=0.0)
    assert adc.read().supply_v == 0


def test_an_eighth_sensor_is_not_taken_for_the_reference():
    reading = wired([*AIR, 776], sensors=list("abcdefgh"))[1].read()
    assert (reading.counts[7], reading.supply_v) == (776, None)


def test_sensors_named_for_inputs_are_read_there_and_others_in_order():
    assert channels_of(["ch4", "ch1"]) == (4, 1)
    assert channels_of(["left", "right"]) == (0, 1)
    with pytest.raises(EthanoseError, match="9 sensors"):
        channels_of(list("abcdefghi"))


def test_stacked_readings_tell_a_missing_value_from_a_part_that_is_not_fitted():
    samples = stack([0, 0.5], [Reading((1, 2)), Reading((3, 4), supply_v=5.0)])
    assert samples.values.tolist() == [[1, 2], [3, 4]]
    np.testing.assert_array_equal(samples.supply_v, [np.nan, 5.0])
    assert samples.temperature_c is None
