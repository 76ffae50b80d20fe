"""The drawings and the tables say what the code does."""

import re
import runpy
from pathlib import Path
from xml.etree import ElementTree

import pytest
from gpiozero.pins.mock import MockFactory

from ethanose.detection import FrontEnd
from ethanose.devices import annunciator, mcp3008, reference

HARDWARE = Path(__file__).parents[2] / "hardware"
DRAW = runpy.run_path(str(HARDWARE / "draw.py"))
README = (HARDWARE / "README.md").read_text(encoding="utf-8")
STARTER = (HARDWARE / "starter.md").read_text(encoding="utf-8")


def labels(svg):
    return [text for text in ElementTree.fromstring(svg).itertext() if text.strip()]


@pytest.mark.parametrize("name", DRAW["DRAWINGS"])
def test_each_drawing_is_shown_and_is_as_the_code_would_draw_it(name):
    assert f"]({name}.svg)" in README + STARTER
    assert labels((HARDWARE / f"{name}.svg").read_bytes()) == labels(DRAW["render"](name))


def test_header_pins_are_the_ones_that_gpiozero_knows():
    header = MockFactory().board_info.headers["J8"].pins
    for number, pin in DRAW["HEADER"].items():
        assert header[pin].name == f"GPIO{number}"
    named = {pin: header[pin].name for pin in (1, 2, 4, 9, 17, 25)}
    assert named == {1: "3V3", 2: "5V", 4: "5V", 9: "GND", 17: "3V3", 25: "GND"}


def test_the_adc_is_drawn_on_the_bus_that_the_driver_opens():
    from gpiozero.pins.data import SPI_HARDWARE_PINS

    bus = SPI_HARDWARE_PINS[mcp3008.BUS]
    drawn = labels((HARDWARE / "mcp3008.svg").read_bytes())
    pins = re.findall(r"GPIO\d+", " ".join(drawn))
    assert pins == [bus["clock"], bus["miso"], bus["mosi"], bus["select"][mcp3008.CHIP_SELECT]]


def test_the_parts_list_has_the_resistors_that_the_code_assumes():
    front_end = FrontEnd()
    (reference_kohm,) = set(reference.DIVIDER_KOHM)
    listed = re.findall(r"\| (\d+) kΩ, 1% \| (.+) \|", README)
    assert {use: float(kohm) for kohm, use in listed} == {
        "Loads": front_end.load_kohm,
        "Dividers, top": front_end.divider_kohm[0],
        "Dividers, bottom": front_end.divider_kohm[1],
        "Reference divider": reference_kohm,
    }


def test_the_table_of_patterns_is_what_the_unit_shows():
    for state, pattern in annunciator.PATTERNS.items():
        led, buzzer = ("{:g} / {:g}".format(*each) if each else "silent" for each in pattern)
        assert f"| `{state}` | {led} | {buzzer} |" in README
