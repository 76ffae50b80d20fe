"""The IIO driver, on made-up folders of the kernel's."""

import shutil

import numpy as np
import pytest

from ethanose.detection import FrontEnd
from ethanose.devices import iio
from support.converters import ads1115, set_inputs, write_files

TWO = "ch0", "ch1"


@pytest.fixture(autouse=True)
def devices(tmp_path, monkeypatch):
    monkeypatch.setattr(iio, "DEVICES", tmp_path)
    write_files(tmp_path / "iio:device0", name="dht11", in_temp_input=21000)
    return tmp_path


def opened(name="", sensors=TWO):
    front_end = iio.with_range(name, sensors, FrontEnd())
    return iio.IioAdc(name, sensors, front_end), front_end


def test_an_ads1115_gives_its_own_counts_and_range(devices):
    ads1115(devices / "iio:device1", 650, 32767)
    adc, front_end = opened(sensors=("ch0", "ch1", "ch2", "ch5"))
    assert (front_end.bits, front_end.reference_v) == (15, 4.096)
    np.testing.assert_equal(adc.read().counts, (650, 32767, 0, np.nan))


def test_a_chip_with_one_scale_an_offset_and_no_stated_bits(devices):
    folder = set_inputs(devices / "iio:device1", 1000, 4085)
    write_files(folder, name="mcp3208", in_voltage_scale=0.805664062, in_voltage_offset=10)
    adc, front_end = opened("mcp3208")
    assert (front_end.bits, front_end.reference_v) == (12, 3.3)
    assert adc.read().counts == (1010, 4095)


def test_inputs_with_different_gains_are_read_in_the_narrowest_range(devices):
    write_files(ads1115(devices / "iio:device1", 800, 32767), in_voltage1_scale=0.0625)
    adc, front_end = opened()
    assert front_end.reference_v == 2.048
    assert adc.read().counts == (1600, front_end.top_count)


def test_a_chip_that_goes_is_a_fault_and_is_found_again_under_another_number(devices):
    folder = ads1115(devices / "iio:device1", 650, 700)
    adc, _ = opened()
    assert adc.read().fault is None
    shutil.rmtree(folder)
    assert "does not answer" in adc.read().fault
    assert "dtoverlay" in (reading := adc.read()).fault and np.isnan(reading.counts).all()
    ads1115(devices / "iio:device2", 651, 701)
    assert adc.read().counts == (651, 701)


def test_a_chip_that_appears_after_the_start_is_still_read_in_true_volts(devices):
    adc, front_end = opened()
    write_files(set_inputs(devices / "iio:device1", 500, 100), in_voltage_scale=2)
    assert adc.read().counts[0] * front_end.reference_v / 2**front_end.bits == pytest.approx(1)


def test_two_converters_must_be_told_apart(devices):
    ads1115(devices / "iio:device1", 1, 2)
    ads1115(devices / "iio:device2", 3, 4)
    assert "iio:iio:device1 (ads1015) or iio:iio:device2" in opened()[0].read().fault
    assert opened("iio:device2")[0].read().counts == (3, 4)


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"in_voltage0_raw": ""}, "no number"), ({"in_voltage0_scale": 0}, "volts")],
)
def test_a_driver_that_gives_nonsense_is_a_fault(devices, files, cause):
    write_files(ads1115(devices / "iio:device1", 1, 2), **files)
    assert cause in opened()[0].read().fault
