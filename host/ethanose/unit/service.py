"""The unit: sample on schedule, detect, sound the buzzer, and hand the rest to other threads."""

import logging
import math
import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from datetime import date
from functools import partial

from ethanose.detection import Detector, Memory, Model, Samples, State, Window
from ethanose.devices.annunciator import Annunciator
from ethanose.devices.source import Reading, stack
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import AlertMessage, UnitState, encode
from ethanose.modelfile import load_model
from ethanose.unit import notes
from ethanose.unit.clock import Clock
from ethanose.unit.courier import Courier
from ethanose.unit.identity import PI_SERIAL
from ethanose.unit.journal import Drive
from ethanose.unit.models import keep_model, refused, starting_model
from ethanose.unit.reporter import Reporter
from ethanose.unit.settings import Settings
from ethanose.unit.sources import Opener, open_source
from ethanose.unit.store import Store
from ethanose.unit.uplink import Uplink

log = logging.getLogger(__name__)

SAVE_EVERY_S = 60.0  # of unit time: few writes for the card, and little for a power cut to take
CHECK_EVERY_S = 1.0
NAP_S = 0.5
CONNECT_S = 3.0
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
        self._settings, self._clock, self._notify = settings, clock or Clock(), notify
        model, self._model_fault = starting_model(settings)
        with ExitStack() as opened:
            self._feed = (source or partial(open_source, settings.source))(model)
            opened.callback(self._feed.close)
            simulated = self._feed.simulated
            self._reporter = reporter = Reporter(settings, model, self._clock, simulated)
            self._uplink = settings.broker and Uplink(
                settings.broker, settings, reporter.state, lambda: self._courier.nudge()
            )
            drive = Drive(reporter.boot_id, tuple(model.sensors), simulated)
            store = Store(settings.state_dir, settings.journal_mb, drive)
            remembered = dict(store.notes)
            self._courier: Courier = Courier(store, self._uplink)
            if self._uplink:
                opened.callback(self._uplink.client.close)
            opened.callback(self._courier.close)
            self._buzzer = _open_buzzer(settings)
            if self._buzzer:
                opened.callback(self._buzzer.close)
            memory = notes.recall(remembered, notes.memory(simulated), Memory)
            self._detector = Detector(model, memory, "counts")
            reporter.last_swab = notes.recall(remembered, notes.LAST_SWAB, date)
            if left_open := notes.recall(remembered, notes.INTERRUPTED, AlertMessage):
                self._courier.post(left_open, {notes.INTERRUPTED: encode(None)})
            self._courier.do(partial(keep_model, settings, model))
            self._opened = opened.pop_all()
        self._stopping = False
        self._reread: Callable[[], Settings] | None = None
        self._loading: Future[tuple[Settings, Model]] | None = None
        self._times_s: list[float] = []  # with the readings: what the detector has yet to see
        self._readings: list[Reading] = []
        self._reading = Reading(())
        self._unsaved: list[Samples] = []
        self._window_end_s = self._saved_s = 0.0
        self._state_sent_s = self._window_sent_s = self._checked_at = -math.inf
        self._news: object = None
        self._feed_faults: dict[str, str | None] = {}
        self._state = State.WARMING_UP

    def state(self) -> UnitState:
        return self._reporter.state()

    def stop(self) -> None:
        self._stopping = True

    def reload(self, reread: Callable[[], Settings] | None = None) -> None:
        """Load the model again, from the file that `reread()` now names."""
        self._reread = reread or (lambda: self._settings)

    def run(self) -> None:
        """Until `stop`, or until a recording has ended and its alerts have had time to go."""
        with self._opened:
            self._begin()
            try:
                ended = self._sample()
            finally:
                self._notify("STOPPING=1")
                self._detect()
                self._save()
            if ended:
                self._deliver()

    def _begin(self) -> None:
        self._reporter.synced = self._clock.synced()
        if self._buzzer:
            self._buzzer.show(self._state)
        if self._uplink:
            self._uplink.client.start()
            if self._feed.simulated:  # a recording can wait, and could be over before we connect
                with suppress(EthanoseError):
                    self._uplink.client.require_connection(CONNECT_S)

    def _sample(self) -> bool:
        """Returns whether the source ended."""
        self._clock.start()
        time_s = self._feed.next_time_s(self._clock)
        self._clock.start(time_s or 0.0)
        if self._reporter.synced:
            self._courier.date(self._clock.wall_at)
        self._notify("READY=1")
        while time_s is not None and self._wait_until(time_s):
            self._reading = self._feed.read()
            self._reporter.time_s = time_s
            self._times_s.append(time_s)
            self._readings.append(self._reading)
            time_s = self._feed.next_time_s(self._clock)
            if time_s is None or time_s + 1e-6 >= self._window_end_s:
                self._detect()
        return time_s is None

    def _wait_until(self, time_s: float) -> bool:
        while not self._stopping:
            if time.monotonic() - self._checked_at >= CHECK_EVERY_S:
                self._check()
            if (wait_s := self._clock.until(time_s)) <= 0:
                return True
            time.sleep(min(wait_s, NAP_S))
        return False

    def _detect(self) -> None:
        if not self._readings:
            return
        block = stack(self._times_s, self._readings)
        self._times_s, self._readings = [], []
        self._unsaved.append(block)
        for window in self._detector.feed(block):
            self._window_end_s = window.time_s + self._reporter.model.window_s
            self._act_on(window)
        if self._reporter.time_s - self._saved_s >= SAVE_EVERY_S:
            self._save()

    def _act_on(self, window: Window) -> None:
        if alert := self._reporter.take(window):
            self._courier.post(alert, self._notes())
        if self._buzzer:
            self._buzzer.show(window.state)
        changed, self._state = window.state is not self._state, window.state
        self._gather_faults()
        self._send_state()
        wanted = self._settings.telemetry
        due = window.time_s - self._window_sent_s >= wanted.windows_every_s
        if self._uplink and wanted.windows and (due or changed or window.state is State.ALCOHOL):
            self._window_sent_s = window.time_s
            self._uplink.window(self._reporter.telemetry(self._reading))
        if alert:
            self._save()
            log.info("alert %s: %sx clean air; %s", alert.id, alert.peak, alert.strongest[:1])
        if changed:
            log.info("%s at %g s", window.fault or window.state, window.time_s)
            self._notify(f"STATUS={window.state}")

    def _notes(self) -> dict[str, bytes]:
        return {
            notes.memory(self._feed.simulated): encode(self._detector.memory),
            notes.INTERRUPTED: encode(self._reporter.if_interrupted()),
        }

    def _save(self) -> None:
        if self._unsaved:
            self._courier.keep(self._notes(), self._unsaved)
        self._unsaved, self._saved_s = [], self._reporter.time_s

    def _check(self) -> None:
        """What goes by real time and must not wait for a sample."""
        self._checked_at = time.monotonic()
        self._notify("WATCHDOG=1")
        if not self._reporter.synced and self._clock.synced():
            self._reporter.synced = True
            self._courier.date(self._clock.wall_at)
        self._follow_reload()
        self._feed_faults = self._feed.faults()
        self._gather_faults()
        self._send_state()

    def _gather_faults(self) -> None:
        found = self._feed_faults | {
            "source": self._reading.fault,
            "journal": self._courier.disk_fault,
            "broker": self._courier.refusal,
            "buzzer": self._buzzer.fault if self._buzzer else None,
            "model": self._model_fault,
        }
        faults = {part: message for part, message in found.items() if message}
        for part, message in faults.items() - self._reporter.faults.items():
            log.warning("%s: %s", part, message)
        self._reporter.faults = faults

    def _send_state(self) -> None:
        news, now = self._reporter.news(), time.monotonic()
        # A check can come a little late, and the promise is "at least every `heartbeat_s`".
        due_s = self._settings.telemetry.heartbeat_s - 2 * CHECK_EVERY_S
        if self._uplink and (news != self._news or now - self._state_sent_s >= due_s):
            self._news, self._state_sent_s = news, now
            self._uplink.state()

    def _follow_reload(self) -> None:
        if self._loading is None and (reread := self._reread):
            self._reread, self._loading = None, self._courier.do(partial(_load, reread))
        if self._loading is None or not self._loading.done():
            return
        loaded, self._loading = self._loading, None
        try:
            settings, model = loaded.result()
            self._detect()
            self._detector.swap(model)
        except EthanoseError as error:
            self._model_fault = refused(error)
            return
        self._reporter.model, self._model_fault, self._window_end_s = model, None, 0.0
        self._courier.do(partial(keep_model, settings, model))
        log.info("model %s is in use; any other new setting needs a restart", model.id)

    def _deliver(self) -> None:
        give_up_at = time.monotonic() + DELIVER_S
        waiting = None
        while self._uplink and not self._stopping and (left_s := give_up_at - time.monotonic()) > 0:
            with suppress(TimeoutError):
                waiting = self._courier.waiting().result(left_s)
            self._check()
            if not waiting:
                return
            time.sleep(0.02)
        if waiting:
            log.warning("%d alerts wait in the journal for the next start", waiting)


def _load(reread: Callable[[], Settings]) -> tuple[Settings, Model]:
    settings = reread()
    return settings, load_model(settings.model)


def _open_buzzer(settings: Settings) -> Annunciator | None:
    pins = settings.buzzer
    likely = PI_SERIAL.exists() or "GPIOZERO_PIN_FACTORY" in os.environ
    if not (likely if pins.fitted is None else pins.fitted):
        return None
    return Annunciator(pins.buzzer_gpio, pins.led_gpio, pins.button_gpio)
