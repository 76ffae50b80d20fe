"""The climate sensor and the undervoltage flag, on a made-up sysfs."""

import os
from contextlib import closing

import numpy as np
import pytest

from ethanose.devices.climate import Climate
from ethanose.devices.power import undervoltage
from support.broker import wait_for
from support.converters import write_files


@pytest.fixture
def sysfs(tmp_path):
    write_files(tmp_path / "class/hwmon/hwmon0", name="cpu_thermal", temp1_input=61000)
    return tmp_path


def sht31(sysfs, number=2, temperature=-5500):
    folder = sysfs / f"class/hwmon/hwmon{number}"
    return write_files(folder, temp1_input=temperature, humidity1_input=48250)


def test_the_processor_is_not_taken_for_the_cabin(sysfs):
    climate = Climate(sysfs)
    assert (climate.fitted, climate.read(), climate.fault) == (False, (None, None), None)


@pytest.mark.parametrize("humidity", [55100, "55.100000000"], ids=["dht22", "bme680"])
def test_humidity_is_read_through_iio_in_thousandths_or_percent(sysfs, humidity):
    folder = sysfs / "bus/iio/devices/iio:device0"
    write_files(folder, in_temp_input=21300, in_humidityrelative_input=humidity)
    with closing(Climate(sysfs)) as climate:
        assert wait_for(lambda: climate.read() == (21.3, 55.1))


def test_a_dht11_that_has_not_measured_yet_is_not_believed(sysfs):
    folder = sysfs / "bus/iio/devices/iio:device0"
    write_files(folder, in_temp_input=0, in_humidityrelative_input=0)
    with closing(Climate(sysfs, every_s=0.01, stale_s=0.2)) as climate:
        assert wait_for(lambda: climate.fault)


@pytest.mark.parametrize("garbage", ["", 3276700])
def test_a_sensor_that_fails_goes_missing_and_returns_under_another_number(sysfs, garbage):
    folder = sht31(sysfs)
    with closing(Climate(sysfs, every_s=0.01, stale_s=0.2)) as climate:
        wait_for(lambda: climate.read() == (-5.5, 48.25))
        sht31(sysfs, temperature=garbage)
        assert wait_for(lambda: np.isnan(climate.read()).all() and climate.fault)
        folder.rename(sysfs / "gone")
        sht31(sysfs, number=3, temperature=20000)
        assert wait_for(lambda: climate.read() == (20, 48.25) and not climate.fault)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a FIFO")
def test_a_driver_that_blocks_does_not_hold_up_sampling(sysfs):
    folder = write_files(sysfs / "class/hwmon/hwmon2", humidity1_input=50000)
    os.mkfifo(folder / "temp1_input")
    with closing(Climate(sysfs)) as climate:
        assert np.isnan(climate.read()).all()
        (folder / "temp1_input").write_text("19000")
        assert wait_for(lambda: climate.read() == (19, 50))


def test_undervoltage_is_the_pis_own_flag_or_unknown(sysfs):
    write_files(sysfs / "class/hwmon/hwmon1", name="ina226", in0_lcrit_alarm=1)
    assert undervoltage(sysfs) is None
    for flag in (0, 1):
        write_files(sysfs / "class/hwmon/hwmon2", name="rpi_volt", in0_lcrit_alarm=flag)
        assert undervoltage(sysfs) is bool(flag)


@pytest.mark.parametrize(("board", "flag"), [("Zero 2 W Rev 1.0", None), ("4 Model B", False)])
def test_a_zero_cannot_tell_whatever_its_driver_says(sysfs, board, flag):
    write_files(sysfs / "class/hwmon/hwmon2", name="rpi_volt", in0_lcrit_alarm=0)
    write_files(sysfs / "firmware/devicetree/base", model=f"Raspberry Pi {board}")
    assert undervoltage(sysfs) is flag
