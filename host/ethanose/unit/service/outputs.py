"""The buzzer and the network. Their libraries are slow to load, so sampling does not wait."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from ethanose.detection import State
from ethanose.devices.annunciator import Annunciator
from ethanose.unit.model_choice.models import Models
from ethanose.unit.reporting.reporter import Reporter
from ethanose.unit.service.journal_thread import JournalThread
from ethanose.unit.settings import Settings

if TYPE_CHECKING:
    from ethanose.unit.service.network import Network

TEST_SOUND_S = 3.0


class Outputs:
    """`buzzer` and `network` are None until they have been opened, and where there are none."""

    def __init__(self, settings: Settings, reporter: Reporter, models: Models) -> None:
        if settings.broker:
            settings.broker.check_files()
        self.buzzer: Annunciator | None = None
        self.network: Network | None = None
        self._settings, self._reporter, self._models = settings, reporter, models
        self._opened = ExitStack()
        self._opening: Future[None] | None = None
        self._test_sounds_until: float | None = None

    def open(self, journal: JournalThread, wait: bool = False) -> None:
        """With `wait`, give the broker a moment to answer."""
        settings, keep = self._settings, self._opened.enter_context
        if (pins := settings.buzzer).in_use:
            buzzer = keep(closing(Annunciator(pins.buzzer_gpio, pins.led_gpio, pins.button_gpio)))
            buzzer.show(self._reporter.window.state)
            self.buzzer = buzzer
        if settings.broker:
            from ethanose.unit.service.network import Network

            self.network = Network(settings.broker, settings, self._reporter, self._models, journal)
            keep(closing(self.network.uplink)).start(wait)

    def open_in_background(self, journal: JournalThread) -> None:
        opener = ThreadPoolExecutor(1, "opening")
        self._opening = opener.submit(self.open, journal)
        opener.shutdown(wait=False)

    def close(self) -> None:
        if self._opening:
            self._opening.exception()  # which waits for it
        self._opened.close()

    def check(self) -> None:
        """Call now and then. It raises whatever went wrong in the background."""
        if self._opening and self._opening.done():
            self._opening.result()
            self._opening = None
        if self._test_sounds_until and time.monotonic() > self._test_sounds_until:
            self._test_sounds_until = None
            self.show()

    def show(self) -> None:
        """Show the reporter's state on the buzzer and the LED."""
        if self.buzzer:
            state = State.ALCOHOL if self._test_sounds_until else self._reporter.window.state
            self.buzzer.show(state)

    def sound_test(self) -> None:
        self._test_sounds_until = time.monotonic() + TEST_SOUND_S
        self.show()

    def faults(self) -> dict[str, str | None]:
        return {
            "broker": self.network.refusal if self.network else None,
            "buzzer": self.buzzer.fault if self.buzzer else None,
        }

    def broker_problem(self) -> str | None:
        """For `doctor`. Being out of range is no fault, but it should still be shown there."""
        if network := self.network:
            return network.uplink.outage or network.refusal
        return f"{broker.url}: no answer yet" if (broker := self._settings.broker) else None
