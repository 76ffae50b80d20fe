"""Buzzer, LED and button, on gpiozero's mock pins."""

import sys
from types import ModuleType, SimpleNamespace

import pytest
from gpiozero.pins.mock import MockFactory

from ethanose.detection import State
from ethanose.devices import annunciator as module
from ethanose.devices.annunciator import BUTTON_GPIO, BUZZER_GPIO, LED_GPIO, PATTERNS, Annunciator
from support.broker import wait_for


@pytest.fixture
def pins():
    factory = MockFactory()
    factory.reset()
    yield factory
    factory.reset()


@pytest.fixture
def panel(pins):
    annunciator = Annunciator(open_pins=lambda: pins)
    buzzer, led, button = map(pins.pin, (BUZZER_GPIO, LED_GPIO, BUTTON_GPIO))
    yield SimpleNamespace(annunciator=annunciator, buzzer=buzzer, led=led, button=button)
    annunciator.close()


def pulses(pin):
    return sum(change.state for change in list(pin.states))


def sounds(panel, state):
    """Whether the buzzer starts in the time that the LED takes to blink twice."""
    panel.annunciator.show(State.WARMING_UP)
    beeps, blinks = pulses(panel.buzzer), pulses(panel.led)
    panel.annunciator.show(state)
    wait_for(lambda: pulses(panel.buzzer) > beeps or pulses(panel.led) > blinks + 2)
    return pulses(panel.buzzer) > beeps


def press(panel):
    panel.button.drive_low()
    wait_for(lambda: panel.annunciator.silenced and not panel.buzzer.state)
    panel.button.drive_high()


def test_every_state_has_a_pattern_of_its_own():
    assert len({PATTERNS[state].led for state in State}) == len(State)


def test_clear_air_lights_the_led_and_keeps_quiet(panel):
    panel.annunciator.show(State.CLEAR)
    wait_for(lambda: pulses(panel.led) and not panel.led.state)
    assert not pulses(panel.buzzer)


def test_the_button_silences_one_exposure_while_the_led_goes_on(panel):
    assert sounds(panel, State.ALCOHOL)
    press(panel)
    assert not sounds(panel, State.ALCOHOL)
    panel.annunciator.show(State.CLEAR)
    assert sounds(panel, State.ALCOHOL)


def test_silencing_a_fault_does_not_silence_alcohol(panel):
    assert sounds(panel, State.FAULT)
    press(panel)
    assert sounds(panel, State.ALCOHOL)


def test_a_button_taped_down_silences_nothing(panel):
    panel.button.drive_low()
    panel.annunciator.show(State.ALCOHOL)
    wait_for(lambda: pulses(panel.buzzer) >= 2)
    assert not panel.annunciator.silenced


def test_closing_mid_beep_leaves_the_buzzer_off(panel):
    assert sounds(panel, State.ALCOHOL)
    panel.annunciator.close()
    assert not panel.buzzer.states[-1].state


def test_gpio_that_cannot_open_is_a_named_fault_until_it_can(pins):
    errors = [FileNotFoundError(2, "No such file or directory", ".lgd-nfy-3")]  # a read-only folder

    def open_pins():
        if errors:
            raise errors.pop()
        return pins

    annunciator = Annunciator(open_pins=open_pins)
    assert "writable working directory" in annunciator.fault
    for _ in range(12):
        annunciator.show(State.ALCOHOL)
    assert annunciator.fault is None
    wait_for(lambda: pulses(pins.pin(BUZZER_GPIO)))
    annunciator.close()


@pytest.mark.parametrize("lgpio", [None, ModuleType("lgpio")], ids=["missing", "stub"])
def test_lgpio_that_is_missing_or_a_stub_is_a_named_fault(monkeypatch, lgpio):
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    monkeypatch.setitem(sys.modules, "lgpio", lgpio)
    annunciator = Annunciator()
    annunciator.show(State.ALCOHOL)
    annunciator.close()
    assert "python3-lgpio" in annunciator.fault


def test_a_pin_given_twice_is_a_named_fault(pins):
    assert "already in use" in Annunciator(led_gpio=BUZZER_GPIO, open_pins=lambda: pins).fault


@pytest.fixture
def chips(monkeypatch, tmp_path):
    """Gives a Pi these GPIO chips, by number and label, and returns the number that gets opened."""

    def opened(labels):
        def gpiochip_open(number):
            if labels[number] is None:
                raise PermissionError
            return number

        lgpio = SimpleNamespace(
            error=PermissionError,
            gpiochip_open=gpiochip_open,
            gpiochip_close=lambda handle: 0,
            gpio_get_chip_info=lambda handle: [0, 54, f"gpiochip{handle}", labels[handle]],
        )
        for number in labels:
            (tmp_path / f"gpiochip{number}").touch()
        monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
        monkeypatch.setitem(sys.modules, "lgpio", lgpio)
        monkeypatch.setitem(sys.modules, "gpiozero.pins.lgpio", SimpleNamespace(LGPIOFactory=int))
        monkeypatch.setattr(module.header_chip, "__defaults__", (tmp_path,))
        return module.open_lgpio()

    return opened


def test_the_header_of_a_pi_5_is_found_by_its_label(chips):
    assert chips({0: None, 4: "gpio-brcmstb@107d508500", 15: "pinctrl-rp1"}) == 15


def test_so_is_that_of_an_earlier_pi(chips):
    assert chips({0: "raspberrypi-exp-gpio", 1: "pinctrl-bcm2711"}) == 1


def test_no_other_chips_pins_are_driven(chips):
    assert "group gpio" in Annunciator(open_pins=lambda: chips({0: "ftdi-cbus"})).fault
