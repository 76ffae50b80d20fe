"""Which sensors a unit takes itself to have."""

import pytest
from msgspec.structs import replace

from ethanose.detection import FrontEnd
from ethanose.devices.source import INPUTS
from ethanose.errors import EthanoseError
from ethanose.modelfile import load_model
from ethanose.unit.fitting import find_fitting
from ethanose.unit.settings import Circuit, Settings, load_settings
from support.converters import ads1115, mcp3008

MODEL = load_model()


@pytest.fixture
def sensors(tmp_path):
    def found(model=MODEL, remember=True, **settings):
        settings = Settings(state_dir=tmp_path / "state", **settings)
        return find_fitting(settings, model, remember).sensors

    return found


@pytest.mark.parametrize(
    ("inputs", "fitted"),
    [
        ((212, 187), "01"),
        ((0, 1, 9, 0, 9), "24"),
        ((200, 200), "01"),
        ((212, None, 400, None, None, None, None, 776), "02"),
        ((212, 215, *[None] * 6), "01"),
        ((212, *[None] * 7), "0"),
        ((*range(200, 207), 776), "0123456"),
        (range(200, 208), "01234567"),
    ],
)
def test_grounded_and_floating_inputs_and_the_reference_are_not_sensors(
    sensors, monkeypatch, inputs, fitted
):
    mcp3008(monkeypatch, *inputs)
    assert sensors() == tuple(f"ch{each}" for each in fitted)


def test_a_sensor_that_was_found_and_has_gone_is_still_expected(sensors, monkeypatch):
    chip = mcp3008(monkeypatch, 212, 187)
    assert sensors() == ("ch0", "ch1")
    chip.inputs[1] = 0
    assert sensors() == ("ch0", "ch1")


def test_a_first_start_with_nothing_powered_is_not_remembered(sensors, monkeypatch):
    chip = mcp3008(monkeypatch)
    assert sensors() == MODEL.sensors
    chip.inputs[2] = 212
    assert sensors() == ("ch2",)


def test_only_the_unit_remembers(sensors, monkeypatch, tmp_path):
    mcp3008(monkeypatch, 212)
    assert sensors(remember=False) == ("ch0",)
    assert not (tmp_path / "state").exists()


def test_the_settings_come_first_and_then_a_calibrated_model(sensors, monkeypatch):
    mcp3008(monkeypatch, 212)
    own = replace(MODEL.for_sensors(("left", "right")), calibrated=True)
    assert sensors(own) == sensors(own, sensors=("ch0", "ch1")) == ("left", "right")
    assert sensors(own, sensors=INPUTS) == INPUTS


def test_a_recording_brings_its_own_sensors(sensors, tmp_path):
    (tmp_path / "two.csv").write_text("time_s,ch1,ch4,speed\n0,200,210,3\n0.5,201,211,4\n")
    assert sensors(source=f"mock:{tmp_path / 'two.csv'}") == ("ch1", "ch4")


def test_an_iio_converter_brings_its_range_and_the_settings_the_resistors(tmp_path):
    source = f"iio:{ads1115(tmp_path / 'adc', 88, 26, 3)}"
    circuit = Circuit(load_kohm=1, divider_kohm=())
    fitting = find_fitting(Settings(source=source, circuit=circuit, state_dir=tmp_path), MODEL)
    adapted = fitting.adapt(MODEL)
    assert adapted.sensors == ("ch0", "ch1")
    assert adapted.front_end == FrontEnd(15, 5, 4.096, 1, None)


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ('sensors = ["CH1"]', "did you mean ch1"),
        ('sensors = ["ch1", "ch1"]', "twice"),
        ("sensors = []", "length >= 1"),
        ("[circuit]\ndivider_kohm = [10]", "top, bottom"),
        ("load_kohm = 1", "under .circuit"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, text, cure):
    (tmp_path / "unit.toml").write_text(text)
    with pytest.raises(EthanoseError, match=cure):
        load_settings(tmp_path / "unit.toml")
