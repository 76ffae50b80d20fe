"""The unit: sample on schedule, detect, sound the buzzer, and hand the rest to other threads."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date
from functools import partial
from typing import Self

from ethanose.detection import Detector, Memory, Model, State, Window
from ethanose.devices.annunciator import Annunciator
from ethanose.devices.source import Reading
from ethanose.messaging.payloads import AlertMessage, UnitState, encode
from ethanose.unit.clock import Clock
from ethanose.unit.journal import notes
from ethanose.unit.journal.database import PowerOn
from ethanose.unit.journal.recovery import Store
from ethanose.unit.sensor_socket import SensorSocket
from ethanose.unit.service.batching import Batcher
from ethanose.unit.service.delivery import Delivery
from ethanose.unit.service.messages import Reporter
from ethanose.unit.service.model_loading import Models
from ethanose.unit.service.uplink import Uplink
from ethanose.unit.settings import Settings
from ethanose.unit.sources import Opener, open_source

log = logging.getLogger(__name__)

SAVE_EVERY_S = 60.0  # of unit time: few writes for the card, and little for a power cut to take
CHECK_EVERY_S = 0.9  # so that at 2 Hz it is every second sample, with no waking in between
NAP_S = 0.5
DELIVER_S = 5.0


class Service:
    """Construction raises EthanoseError for what the owner must mend; `run` carries on regardless.

    It is handed its source and its clock, and uses no signal or global, so several can share a
    process. `stop` and `reload` are safe from any thread and from a signal handler.
    """

    def __init__(
        self,
        settings: Settings,
        source: Opener | None = None,
        clock: Clock | None = None,
        notify: Callable[[str], object] = lambda message: None,
    ) -> None:
        self._clock, self._notify = clock or Clock(), notify
        self._stopping = False
        self._reading = Reading(())
        self._feed_faults: dict[str, str | None] = {}
        self._saved_s, self._checked_at = 0.0, -math.inf
        self._models = Models(settings)
        model = self._models.model
        with ExitStack() as opened:
            keep = opened.enter_context
            self._feed = keep(closing((source or partial(open_source, settings.source))(model)))
            simulated = self._feed.simulated
            self._reporter = reporter = Reporter(settings, model, self._clock, simulated)
            self._uplink = None
            if settings.broker:
                uplink = Uplink(settings.broker, settings, reporter, lambda: self._delivery.nudge())
                self._uplink = keep(closing(uplink))
            drive = PowerOn(reporter.boot_id, model.sensors, simulated)
            store = Store(settings.state_dir, settings.journal_mb, drive)
            recall = partial(notes.recall, dict(store.notes))
            self._delivery: Delivery = keep(closing(Delivery(store, self._uplink)))
            self._delivery.keep({})  # SQLite can open a read-only journal: only a write shows it
            self._sensor_socket = keep(closing(SensorSocket(settings)))
            self._buzzer = None
            if (pins := settings.buzzer).in_use:
                buzzer = Annunciator(pins.buzzer_gpio, pins.led_gpio, pins.button_gpio)
                self._buzzer = keep(closing(buzzer))
            memory = recall(notes.memory(simulated), Memory)
            self._batcher = Batcher(Detector(model, memory, "counts"))
            reporter.last_swab = recall(notes.last_swab(simulated), date)
            if left_open := recall(notes.INTERRUPTED, AlertMessage):
                self._delivery.post(left_open, {notes.INTERRUPTED: encode(None)})
            self._opened = opened.pop_all()

    def state(self) -> UnitState:
        return self._reporter.state()

    def stop(self) -> None:
        self._stopping = True

    def reload(self, reread: Callable[[], Settings] | None = None) -> None:
        """Load the model again, from the file that `reread()` now names."""
        self._models.request(reread)

    def run(self) -> None:
        """Until `stop`, or until a recording has ended and its alerts have had time to go."""
        with self._opened:
            time_s = self._begin()
            try:
                while time_s is not None and self._wait_until(time_s):
                    time_s = self._take_sample(time_s)
                for window in self._batcher.flush():
                    self._act_on(window)
            finally:
                self._notify("STOPPING=1")
                self._save()
            self._deliver()

    @contextmanager
    def in_background(self) -> Iterator[Self]:
        """Run on a thread of its own until the block ends."""
        thread = threading.Thread(target=self.run, name="unit")
        thread.start()
        try:
            yield self
        finally:
            self.stop()
            thread.join()

    def _begin(self) -> float | None:
        if self._buzzer:
            self._buzzer.show(State.WARMING_UP)
        self._reporter.synced = self._clock.synced()
        self._gather_faults()
        if self._uplink:
            # A recording can wait for the broker, and might be over before it has answered.
            self._uplink.start(wait=self._feed.simulated)
        self._clock.start()
        first_s = self._feed.next_time_s(self._clock)
        self._clock.start(first_s or 0.0)
        if self._reporter.synced:
            self._delivery.date(self._clock.wall_at)
        log.info("%s: drive %s has begun", self.state().unit, self._reporter.boot_id)
        self._notify("READY=1")
        return first_s

    def _wait_until(self, time_s: float) -> bool:
        while not self._stopping:
            if time.monotonic() - self._checked_at >= CHECK_EVERY_S:
                self._check()
            if (wait_s := self._clock.until(time_s)) <= 0:
                return True
            time.sleep(min(wait_s, NAP_S))
        return False

    def _take_sample(self, time_s: float) -> float | None:
        self._reading, self._reporter.time_s = self._feed.read(), time_s
        self._sensor_socket.offer(time_s, self._reading)
        next_s = self._feed.next_time_s(self._clock)
        for window in self._batcher.add(time_s, self._reading, next_s):
            self._act_on(window)
        if time_s - self._saved_s >= SAVE_EVERY_S:
            self._save()
        return next_s

    def _act_on(self, window: Window) -> None:
        before = self._reporter.window.state
        self._reporter.testing = self._sensor_socket.testing
        if alert := self._reporter.take(window):
            self._delivery.post(alert, self._notes())
        if self._buzzer:
            self._buzzer.show(window.state)
        self._tell_state(new_window=True)
        if self._uplink:
            self._uplink.window(self._reading, changed=window.state is not before)
        if alert:
            self._save()
            log.info("alert %s: peak %sx, %s", alert.id, alert.peak, ", ".join(alert.strongest))
        if window.state is not before:
            log.info(
                "%g s: %s", window.time_s, " - ".join(filter(None, (window.state, window.fault)))
            )
            self._notify(f"STATUS={window.state}")

    def _notes(self) -> dict[str, bytes]:
        return {
            notes.memory(self._feed.simulated): encode(self._batcher.detector.memory),
            notes.INTERRUPTED: encode(self._reporter.if_interrupted()),
        }

    def _save(self) -> None:
        self._saved_s = self._reporter.time_s
        if blocks := self._batcher.take_samples():
            self._delivery.keep(self._notes(), blocks)

    def _check(self) -> None:
        """What goes by real time, and must not wait for a window."""
        reporter, self._checked_at = self._reporter, time.monotonic()
        self._notify("WATCHDOG=1")
        if not reporter.synced and self._clock.synced():
            reporter.synced = True
            self._delivery.date(self._clock.wall_at)
        if self._sensor_socket.take_swab():
            reporter.last_swab = self._clock.wall().date()
            self._delivery.keep({notes.last_swab(self._feed.simulated): encode(reporter.last_swab)})
        reporter.testing = self._sensor_socket.testing
        self._models.follow(self._delivery, self._swap)
        self._feed_faults = self._feed.faults()
        self._tell_state()

    def _swap(self, model: Model) -> None:
        self._batcher.swap(model)
        self._reporter.use(model)

    def _tell_state(self, new_window: bool = False) -> None:
        self._gather_faults()
        news = self._reporter.has_news()
        if news and self._uplink:
            self._uplink.state()
        if news or new_window:
            self._sensor_socket.show(self.state(), self._uplink.client if self._uplink else None)

    def _gather_faults(self) -> None:
        found = self._feed_faults | {
            "source": self._reading.fault,
            "journal": self._delivery.disk_fault,
            "broker": self._delivery.refusal,
            "buzzer": self._buzzer.fault if self._buzzer else None,
            "model": self._models.fault,
        }
        faults = {part: message for part, message in found.items() if message}
        for part, message in faults.items() - self._reporter.faults.items():
            log.warning("%s: %s", part, message)
        self._reporter.faults = faults

    def _deliver(self) -> None:
        """Give the outbox a few seconds to empty, unless told to stop."""
        give_up_at = time.monotonic() + DELIVER_S
        waiting = 0
        while not self._stopping and (left_s := give_up_at - time.monotonic()) > 0:
            with suppress(TimeoutError):
                waiting = self._delivery.waiting().result(left_s)
            self._tell_state()
            if not (waiting and self._uplink):
                return
            time.sleep(0.02)
        if waiting:
            log.warning("alerts that wait in the journal for the next start: %d", waiting)
