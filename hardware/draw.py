"""Draws the SVG files beside it from the code's own defaults: python hardware/draw.py"""

from collections.abc import Callable
from pathlib import Path

import schemdraw
import schemdraw.elements as elm
from schemdraw import Drawing, flow

from ethanose import cabin
from ethanose.detection import FrontEnd
from ethanose.devices import annunciator, reference
from ethanose.owner.circuits import BUILDS

FRONT_END = FrontEnd()
FILTER = "100 nF"
# The Pi's header: GPIO number to pin number.
HEADER = {2: 3, 3: 5, 8: 24, 9: 21, 10: 19, 11: 23, 17: 11, 22: 15, 27: 13}
BLUE, GREY = "#1558b0", "#777777"
Pins = list[tuple[str, str, str]]  # from the top down: name, number, and what it is wired to


def gpio(number: int) -> str:
    return f"GPIO{number}, pin {HEADER[number]}"


def kohm(value: float) -> str:
    return f"{value:g} kΩ"


def to_ground(part: elm.Element2Term, at: tuple[float, float], label: str) -> None:
    part.at(at).down().label(label, loc="bottom")
    elm.Ground()


def divider(values_kohm: tuple[float, float], name: str) -> None:
    """From the present point to the ADC's input."""
    top, bottom = values_kohm
    middle = elm.Resistor().right().label(kohm(top)).dot()
    pin = elm.Line().right().dot()
    elm.Line().right(1.5).dot(open=True).label(name, loc="right", color=BLUE)
    to_ground(elm.Resistor(), middle.end, kohm(bottom))
    to_ground(elm.Capacitor(), pin.end, FILTER)


def inputs() -> None:
    assert FRONT_END.divider_kohm
    supply = f"{FRONT_END.supply_v:g} V sensors"
    elm.Label().at((6.5, 5.4)).label("Each of the seven sensors", fontsize=16)
    rail = elm.Line().at((0, 4)).right(1.25)
    elm.Vdd().label(supply)
    elm.Dot()
    elm.Line().right(1.25)
    sensor = elm.ResistorVar().down().toy(0.5).label("A to B", loc="bottom", ofst=0.3)
    elm.Line().down(0.5)
    load = elm.Line().right(3).dot()
    divider(FRONT_END.divider_kohm, "ch0 to ch6")
    to_ground(elm.Resistor(), load.end, f"load\n{kohm(FRONT_END.load_kohm)}")
    heater = elm.ResistorIEC().at(rail.start).down().toy(0.5).label("heater\nH to H")
    elm.Line().down().toy(-3)
    elm.Ground()
    corners = (heater.end[0] - 1.9, 1), (sensor.end[0] + 2.4, 3.5)
    elm.Rect(*corners, ls="--", lw=1).at((0, 0)).theta(0).color(GREY)
    elm.Label().at((1.1, 1.5)).label("MQ-3", color=GREY)

    elm.Label().at((6.5, -5)).label("The reference divider, once", fontsize=16)
    elm.Vdd().at((2.5, -6.8)).label(supply)
    elm.Line().right(3)
    divider(reference.DIVIDER_KOHM, f"ch{reference.CHANNEL}")


def chip(name: str, left: Pins, right: Pins, w: float, h: float = 8) -> None:
    sides = {"left": left, "right": right}
    pins = [
        elm.IcPin(name=pin, pin=number, side=side, anchorname=f"{side}{row}")
        for side, rows in sides.items()
        for row, (pin, number, _) in reversed(list(enumerate(rows)))
    ]
    body = elm.Ic(pins=pins, size=(w, h), leadlen=1).at((0, 0)).theta(0)
    body.label(name, loc="top", fontsize=16)
    for side, rows in sides.items():
        for row, (_, _, goes_to) in enumerate(rows):
            wire = elm.Dot(open=True).at(body.absanchors[f"{side}{row}"])
            wire.label(goes_to, loc=side, color=BLUE)


def input_names() -> list[str]:
    places = [f"{sensor}, {place.name}" for sensor, place in cabin.PLACES.items()]
    return [*places, f"ch{reference.CHANNEL}, reference divider"]


def mcp3008() -> None:
    volts = f"Pi {FRONT_END.reference_v:g} V, pin 17"
    right = [
        ("VDD", "16", volts),
        ("VREF", "15", volts),
        ("AGND", "14", "ground point"),
        ("CLK", "13", f"Pi {gpio(11)}"),
        ("DOUT", "12", f"Pi {gpio(9)}"),
        ("DIN", "11", f"Pi {gpio(10)}"),
        ("CS", "10", f"Pi {gpio(8)}"),
        ("DGND", "9", "ground point"),
    ]
    chip("MCP3008", [(f"CH{n}", f"{n + 1}", to) for n, to in enumerate(input_names())], right, 4)
    elm.Dot(open=True).at((0.5, -1.2)).label("VDD", loc="left", color=BLUE)
    elm.Capacitor().right().label("1 µF, at the chip", loc="bottom")
    elm.Dot(open=True).label("AGND", loc="right", color=BLUE)


def nano() -> None:
    right = [
        ("USB", "", "Pi or laptop"),
        ("3V3", "", f"REF ({FRONT_END.reference_v:g} V)"),
        ("REF", "", "3V3"),
        ("5V", "", "nothing"),
        ("VIN", "", "nothing"),
        ("GND", "", "ground point"),
    ]
    chip("Arduino Nano", [(f"A{n}", "", to) for n, to in enumerate(input_names())], right, 4)


def starter() -> None:
    front_end = BUILDS["starter"].circuit.applied_to(FRONT_END)
    assert front_end.divider_kohm
    elm.Label().at((4.5, 3.2)).label("Each of the two modules", fontsize=16)
    module = flow.Box(w=2.6, h=2.2).at((-2.6, 0)).theta(0).anchor("W").label("MQ-3\nmodule")
    elm.Line().at(module.N).up(0.6).label("VCC", loc="bottom")
    elm.Vdd().label("Pi 5 V, pin 4", color=BLUE)
    elm.Line().at(module.S).down(1.9).label("GND", loc="bottom")
    elm.Ground()
    elm.Line().at(module.E).right(1.2).label("AO")
    divider(front_end.divider_kohm, "A0 or A1")


def ads1115() -> None:
    left = [("A0", "", "ch0"), ("A1", "", "ch1"), ("A2", "", "ground"), ("A3", "", "ground")]
    right = [
        ("VDD", "", "Pi 3.3 V, pin 1"),
        ("GND", "", "Pi ground, pin 9"),
        ("SCL", "", f"Pi {gpio(3)}"),
        ("SDA", "", f"Pi {gpio(2)}"),
        ("ADDR", "", "ground"),
    ]
    chip("ADS1115 board", left, right, 4, h=5)


def annunciators() -> None:
    elm.Dot(open=True).at((0, 0)).label(gpio(annunciator.BUZZER_GPIO), loc="left", color=BLUE)
    elm.Resistor().right().label(kohm(1))
    transistor = elm.BjtNpn(circle=True).anchor("base").label("BC337", loc="right", ofst=0.3)
    elm.Ground().at(transistor.emitter)
    low = elm.Line().at(transistor.collector).up(0.4).dot()
    buzzer = elm.RBox().up(2.5).label("active buzzer,\n+ at the top").dot()
    elm.Vdd().label("Pi 5 V, pin 2")
    elm.Line().at(low.end).right(1.5)
    elm.Diode().up(2.5).label("1N4148", loc="bottom")
    elm.Line().left().tox(buzzer.end)

    elm.Dot(open=True).at((0, -3)).label(gpio(annunciator.LED_GPIO), loc="left", color=BLUE)
    elm.Resistor().right().label("330 Ω")
    elm.LED().right().label("red LED", loc="bottom")
    elm.Ground()

    elm.Dot(open=True).at((0, -5.5)).label(gpio(annunciator.BUTTON_GPIO), loc="left", color=BLUE)
    elm.Button().right(6).label("silence button")
    elm.Ground()


def power() -> None:
    def box(at: tuple[float, float], text: str) -> elm.Element:
        return flow.Box(w=3.8, h=1.8).at(at).theta(0).anchor("W").label(text)

    elm.Dot(open=True).at((0, 0)).label("12 V, on with\nthe ignition", loc="left", color=BLUE)
    fused = elm.Fuse().right().label("5 A").dot()
    elm.Zener().down().reverse().label("1.5KE33A")
    elm.Line().down().toy(-5.5).dot()
    feed = elm.Line().at(fused.end).right(1.5).dot()
    rows = [
        (1.5, "converter\n5.1 V, 3 A", elm.Line, "", "Raspberry Pi"),
        (-1.5, f"converter\n{FRONT_END.supply_v:g} V, 3 A", elm.Fuse, "2 A", "7 sensors\n1.3 A"),
    ]
    for y, converter, link, rating, load in rows:
        elm.Wire("|-").at(feed.end).to((5.5, y))
        output = box((5.5, y), converter).E
        link().at(output).right().label(rating)
        box((12.3, y), load)
    elm.Dot(open=True).at((0, -5.5)).label("chassis", loc="left", color=BLUE)
    elm.Line().right().tox(10.8).dot().label("ground point, on the board", loc="right")
    text = (
        "Each converter, each sensor, the ADC and the Pi\n(pin 25) has its own wire to this point"
    )
    elm.Label().at((10.8, -4.5)).label(text, color=GREY)


def cabin_plan() -> None:
    scale = 6  # drawing units a metre

    def point(x_m: float, y_m: float) -> tuple[float, float]:
        return x_m * scale, -y_m * scale

    def outline(x0: float, y0: float, x1: float, y1: float, name: str = "") -> None:
        elm.Rect(point(x0, y0), point(x1, y1), lw=1).at((0, 0)).theta(0).color(GREY)
        elm.Label().at(point((x0 + x1) / 2, y0 + 0.07)).label(name, color=GREY)

    width, length = cabin.WIDTH_M, cabin.LENGTH_M
    elm.Label().at(point(width / 2, -0.08)).label("windscreen", color=GREY)
    outline(0, 0, width, length)
    outline(0, 0, width, 0.25, "dashboard")
    outline(0.2, 0.52, 0.5, 0.66, "wheel")
    outline(0.15, 0.72, 0.55, 1.25, "driver")
    outline(0.85, 0.72, 1.25, 1.25, "passenger")
    outline(0.12, 1.55, 1.28, 1.95, "rear seat")
    for row, (sensor, place) in enumerate(cabin.PLACES.items()):
        x, y = point(place.x_m, place.y_m)
        elm.Dot(radius=0.42, zorder=2).at((x, y)).color(BLUE)
        elm.Label().at((x - 0.1, y - 0.05)).label(sensor, color="white", fontsize=12)
        key = point(width + 0.1, 0.1 + 0.12 * row)
        elm.Label().at(key).label(f"{sensor}, {place.name}", halign="left", color=BLUE)


DRAWINGS: dict[str, Callable[[], None]] = {
    "inputs": inputs,
    "mcp3008": mcp3008,
    "nano": nano,
    "starter": starter,
    "ads1115": ads1115,
    "annunciators": annunciators,
    "power": power,
    "cabin": cabin_plan,
}


def render(name: str) -> bytes:
    schemdraw.svgconfig.text = "text"  # not outlines, so that labels can be searched and tested
    with Drawing(canvas="svg", show=False, bgcolor="white", margin=0.5, fontsize=13) as drawing:
        DRAWINGS[name]()
    return drawing.get_imagedata("svg")


if __name__ == "__main__":
    for each in DRAWINGS:
        Path(__file__).with_name(f"{each}.svg").write_bytes(render(each))
