"""The input circuit under ngspice."""

import re
import subprocess
from pathlib import Path

import pytest

from ethanose.cabin import RATE_HZ
from ethanose.detection import FrontEnd
from ethanose.devices import iio, mcp3008, reference
from ethanose.owner.circuits import BUILDS, suited_to

HARDWARE = Path(__file__).parents[2] / "hardware"
NETLIST = (HARDWARE / "frontend.cir").read_text(encoding="utf-8")
LOW_VDD_V = FrontEnd().reference_v * 0.95
PIN_LIMIT_V = LOW_VDD_V + 0.6  # MCP3008 datasheet, absolute maximum
STARTER = (HARDWARE / "starter.cir").read_text(encoding="utf-8")
ADS1115_LIMIT_V = LOW_VDD_V + 0.3  # its datasheet's absolute maximum


@pytest.fixture
def spice(program):
    def run(netlist):
        command = [program("ngspice"), "-b"]
        said = subprocess.run(command, input=netlist, capture_output=True, text=True, check=True)
        measured = re.findall(r"^(\w+) += +(\S+)", said.stdout, re.MULTILINE)
        return {name: float(value) for name, value in measured}

    return run


def nominal(netlist):
    return netlist.replace("up=1.01 down=0.99", "up=1 down=1").replace("*1.05", "")


def test_the_netlist_has_the_values_that_the_code_assumes():
    front_end = FrontEnd()
    assumed = {
        "load": f"{front_end.load_kohm:g}k",
        "top": f"{front_end.divider_kohm[0]:g}k",
        "bottom": f"{front_end.divider_kohm[1]:g}k",
        "reference_top": f"{reference.DIVIDER_KOHM[0]:g}k",
        "reference_bottom": f"{reference.DIVIDER_KOHM[1]:g}k",
        "supply": f"{front_end.supply_v}",
        "vref": f"{front_end.reference_v}",
        "spi_hz": f"{mcp3008.CLOCK_HZ / 1000:g}k",
        "period": f"{1 / RATE_HZ}",
    }
    assert assumed.items() <= dict(re.findall(r"(\w+)=(\S+)", NETLIST)).items()


def test_a_shorted_sensor_on_a_high_supply_harms_no_pin_and_the_input_settles(spice):
    measured = spice(NETLIST)
    assert measured["shorted_pin_v"] < PIN_LIMIT_V
    assert measured["reference_pin_v"] < LOW_VDD_V
    assert measured["error_counts"] < 1
    figures = "| {shorted_pin_v:.2f} V |", "| {reference_pin_v:.2f} V |", "| {error_counts:.1f} c"
    readme = (HARDWARE / "README.md").read_text(encoding="utf-8")
    assert all(figure.format(**measured) in readme for figure in figures)


def test_the_simulated_pin_reads_as_the_front_end_predicts(spice):
    counts = spice(nominal(NETLIST))["true_v"] * 1024 / FrontEnd().reference_v
    assert FrontEnd().convert(counts, "counts", "kohm") == pytest.approx(1000, rel=1e-3)


def test_a_board_without_the_bottom_resistor_would_fail(spice):
    assert spice(NETLIST.replace("bottom=20k", "bottom=1G"))["shorted_pin_v"] > PIN_LIMIT_V


@pytest.mark.parametrize("farads", ["1n", "22u"])
def test_a_filter_too_small_or_too_large_would_fail(spice, farads):
    assert spice(NETLIST.replace("filter=100n", f"filter={farads}"))["error_counts"] > 1


def test_the_starter_build_harms_no_pin_and_resolves_a_module_as_bought(spice):
    measured, typical = spice(STARTER), spice(nominal(STARTER))
    assert measured["shorted_pin_v"] < ADS1115_LIMIT_V
    assert measured["error_counts"] < 1
    assert typical["faint_counts"] > 25
    page = (HARDWARE / "starter.md").read_text(encoding="utf-8")
    assert f"| {measured['shorted_pin_v']:.2f} V |" in page
    assert all(
        f"| {typical[name]:.0f} counts |" in page for name in ("usual_counts", "faint_counts")
    )


def test_the_starter_build_reads_as_setup_describes_it(spice):
    front_end = BUILDS["starter"].circuit.applied_to(FrontEnd(**iio.ADS1115))
    counts = spice(nominal(STARTER))["usual_counts"]
    assert front_end.convert(counts, "counts", "kohm") == pytest.approx(300, rel=0.01)


def test_the_full_builds_divider_would_not_protect_an_ads1115(spice):
    assert spice(STARTER.replace("bottom=10k", "bottom=20k"))["shorted_pin_v"] > ADS1115_LIMIT_V


@pytest.mark.parametrize("sensor_kohm", [5, 60, 300, 1000, 3000])
def test_the_resistors_that_doctor_names_are_safe_and_resolve_the_sensor(spice, sensor_kohm):
    advised = suited_to(sensor_kohm, FrontEnd())
    values = "load={}k top={}k bottom={}k".format(advised.load_kohm, *advised.divider_kohm)
    netlist = NETLIST.replace("load=10k top=10k bottom=20k", values)
    measured = spice(netlist.replace("1Meg", f"{sensor_kohm}k"))
    assert measured["shorted_pin_v"] < PIN_LIMIT_V
    assert measured["error_counts"] < 1
    assert 50 < measured["true_v"] * 1024 / advised.reference_v < 300
