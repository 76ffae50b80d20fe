"""The buzzer, the LED, and the button that silences the buzzer."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ethanose.detection import State

BUZZER_GPIO, LED_GPIO, BUTTON_GPIO = 17, 27, 22  # all pulled low at boot, so it starts quiet


class Pattern(NamedTuple):
    """Seconds on and off. The LED blinks in every state, so a unit that has frozen shows none."""

    led: tuple[float, float]
    buzzer: tuple[float, float] | None = None


PATTERNS = {
    State.WARMING_UP: Pattern(led=(1.0, 1.0)),
    State.CLEAR: Pattern(led=(0.1, 4.9)),
    State.ALCOHOL: Pattern(led=(0.2, 0.2), buzzer=(0.4, 0.6)),
    State.FAULT: Pattern(led=(2.8, 0.2), buzzer=(0.05, 30.0)),
}
_HEADER_LABELS = "pinctrl-rp1", "pinctrl-bcm"  # on a Pi 5, and on every earlier Pi
_BUTTON_POLL_S = 0.04
_RETRY_SHOWS = 12  # a minute of 5 s windows


def open_lgpio() -> Any:
    """lgpio's pins, or None to let gpiozero obey GPIOZERO_PIN_FACTORY.

    Left to choose, gpiozero would fall back, with only a warning, to drivers that fail on a Pi 5.
    """
    if "GPIOZERO_PIN_FACTORY" in os.environ:
        return None
    from gpiozero.pins.lgpio import LGPIOFactory

    return LGPIOFactory(header_chip())


def header_chip(devices: Path = Path("/dev")) -> int:
    """The number of the GPIO chip behind the Pi's header, found by its label.

    gpiozero assumes 0 or 4, but the number depends on the kernel, and is 15 on some Pi 5s.
    """
    import lgpio

    for path in sorted(devices.glob("gpiochip[0-9]*")):
        number = int(path.name.removeprefix("gpiochip"))
        with suppress(lgpio.error):  # another chip may be closed to us
            handle = lgpio.gpiochip_open(number)
            *_, label = lgpio.gpio_get_chip_info(handle)
            lgpio.gpiochip_close(handle)
            if label.startswith(_HEADER_LABELS):
                return number
    raise LookupError(f"no chip in {devices} that this user may open is a Raspberry Pi's header")


class Annunciator:
    """Shows the state. It never raises: if the pins fail, `fault` says why and `show` retries.

    A press silences the state that is sounding until the air has been `clear`, so a silenced
    fault does not silence the alcohol that follows it.
    """

    def __init__(
        self,
        buzzer_gpio: int = BUZZER_GPIO,
        led_gpio: int = LED_GPIO,
        button_gpio: int = BUTTON_GPIO,
        open_pins: Callable[[], Any] = open_lgpio,
    ) -> None:
        self.fault: str | None = None
        self._gpios = buzzer_gpio, led_gpio, button_gpio
        self._open_pins = open_pins
        self._opened = ExitStack()
        self._lock = threading.RLock()
        self._state: State | None = None
        self._silenced: set[State] = set()
        self._listening = threading.Event()  # set to end the thread that polls the button
        self._shows = 0
        self._open()

    @property
    def silenced(self) -> bool:
        return self._state in self._silenced

    def show(self, state: State) -> None:
        """Call with every window."""
        with self._lock:
            self._shows += 1
            if state is State.CLEAR:
                self._silenced.clear()
            if self.fault and self._shows % _RETRY_SHOWS == 0:
                self._open()
            if not self.fault and state is not self._state:
                try:
                    self._play(state)
                except Exception as error:
                    self._fail(error)

    def close(self) -> None:
        with self._lock, suppress(Exception):
            self._state = None
            self._listening.set()
            self._opened.close()

    def _open(self) -> None:
        buzzer, led, button = self._gpios
        keep = self._opened.enter_context
        try:
            from gpiozero import LED, Buzzer, InputDevice

            if (pins := self._open_pins()) is not None:
                self._opened.callback(pins.close)
            self._buzzer = keep(Buzzer(buzzer, pin_factory=pins))
            self._led = keep(LED(led, pin_factory=pins))
            self._button = keep(InputDevice(button, pull_up=True, pin_factory=pins))
            self._opened.callback(self._buzzer.off)  # a pin that is let go can keep its level
            self._opened.callback(self._led.off)
            self.fault = None
        except Exception as error:  # each pin library has errors of its own
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.close()
        if isinstance(error, ImportError | AttributeError):  # pip can give an empty lgpio
            cure = "on a Pi, install python3-lgpio with apt"
        elif isinstance(error, LookupError):
            cure = "add this user to the group gpio, or set fitted = false under [buzzer]"
        else:
            cure = "free its pins from other programs, and run it in a writable working directory"
        self.fault = f"no buzzer or LED: GPIO cannot be used ({error}); {cure}"

    def _play(self, state: State) -> None:
        self._state, pattern = state, PATTERNS[state]
        self._listening.set()
        self._led.blink(*pattern.led)
        if pattern.buzzer is None or self.silenced:
            self._buzzer.off()
            return
        self._buzzer.beep(*pattern.buzzer)
        self._listening = threading.Event()
        args = state, self._listening, self._button.is_active
        threading.Thread(target=self._listen, args=args, name="button", daemon=True).start()

    def _listen(self, state: State, done: threading.Event, held: bool) -> None:
        """Poll the button while the buzzer sounds. lgpio's edge detection takes 5% of a core."""
        while not done.wait(_BUTTON_POLL_S):
            with self._lock:
                if done.is_set():
                    return
                try:
                    was_held, held = held, self._button.is_active
                    if held and not was_held:  # so a button that is stuck silences nothing
                        self._silenced.add(state)
                        self._buzzer.off()
                        return
                except Exception as error:
                    self._fail(error)
