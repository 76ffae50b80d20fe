"""The unit: sample on schedule, detect, sound the buzzer, and hand the rest to other threads."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Self

from ethanose.calibration.progress import learning
from ethanose.detection import Detector, Memory, Model, State, Window
from ethanose.devices.source import Reading
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import AlertMessage, LearningInfo, OutboxMessage, UnitState
from ethanose.unit.clock import Clock
from ethanose.unit.fitting import Fitting, find_fitting
from ethanose.unit.model_choice.models import Choice, Models
from ethanose.unit.reporting.reporter import Reporter
from ethanose.unit.sensor_socket import Request, SensorSocket
from ethanose.unit.service.batching import Batcher
from ethanose.unit.service.outputs import Outputs
from ethanose.unit.service.saving import Saver
from ethanose.unit.settings import Settings
from ethanose.unit.sources import Opener, open_source

if TYPE_CHECKING:
    from ethanose.notifying.notifier import Notifier

log = logging.getLogger(__name__)

SAVE_EVERY_S = 60.0  # of unit time: few writes for the card, and little for a power cut to take
CHECK_EVERY_S = 0.9  # so that at 2 Hz it is every second sample, with no waking in between
NAP_S = 0.5
# How long messages get to go out when a recording ends, and when the unit is told to stop.
DELIVER_S, NOTIFY_S, STOP_S = 5.0, 20.0, 1.0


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
        self._clock, self._tell_systemd = clock or Clock(), notify
        self._stopping = False
        self._reading = Reading(())
        self._feed_faults: dict[str, str | None] = {}
        self._saved_s, self._checked_at = 0.0, -math.inf
        with ExitStack() as opened:
            keep = opened.enter_context
            self._models = keep(closing(Models(settings, partial(_fitting, settings, source))))
            model, info, _ = self._models.choice
            self._feed = keep(closing((source or partial(open_source, settings.source))(model)))
            self._reporter = Reporter(settings, model, self._clock, self._feed.simulated)
            self._reporter.use(model, info)
            # Opened before the journal so as to be closed after it, since the journal sends last.
            self._outputs = keep(closing(Outputs(settings, self._reporter, self._models)))
            self._notifier = _open_notifier(settings, opened)
            self._saver = Saver(settings, model, self._clock, self._reporter, self._notifier)
            self._journal = keep(closing(self._saver.journal))
            self._batcher = Batcher(Detector(model, self._saver.last_memory, "counts"))
            self._take_stock()
            self._sensor_socket = SensorSocket(settings, self._outputs.broker_problem)
            keep(closing(self._sensor_socket))
            self._opened = opened.pop_all()

    def state(self) -> UnitState:
        return self._reporter.state()

    def stop(self) -> None:
        self._stopping = True

    def reload(self, reread: Callable[[], Settings] | None = None) -> None:
        """Load the model again, from the file that `reread()` now names."""
        self._models.reload(reread)

    def run(self) -> None:
        """Until `stop`, or until a recording has ended and its messages have had time to go."""
        with self._opened:
            time_s = self._begin()
            try:
                while time_s is not None and self._wait_until(time_s):
                    time_s = self._take_sample(time_s)
                if windows := self._batcher.flush():
                    self._act_on(windows, None)
            finally:
                self._tell_systemd("STOPPING=1")
                self._save()
            self._saver.end_drive()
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
        self._clock.start()
        synced = self._saver.timekeeper.check()
        self._gather()
        if self._notifier:
            self._notifier.start()
        if self._clock.speed != 1:  # a recording that is played fast might be over without them
            self._outputs.open(self._journal, wait=self._feed.simulated)
        self._clock.start()
        first_s = self._feed.next_time_s(self._clock)
        self._clock.start(first_s or 0.0)
        if synced:
            self._saver.clock_was_set()
        envelope = self._reporter.envelope
        log.info("%s: drive %s has begun", envelope.unit_id, envelope.boot_id)
        self._tell_systemd("READY=1")
        if self._clock.speed == 1:
            self._outputs.open_in_background(self._journal)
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
        reporter = self._reporter
        self._reading, reporter.time_s = self._feed.read(), time_s
        self._sensor_socket.offer(time_s, self._reading)
        for request, detail in self._sensor_socket.take_requests():
            self._grant(request, detail)
        next_s = self._feed.next_time_s(self._clock)
        self._act_on(self._batcher.add(time_s, self._reading, next_s), next_s)
        if time_s - self._saved_s >= SAVE_EVERY_S:
            self._save()
        return next_s

    def _act_on(self, windows: list[Window], next_s: float | None) -> None:
        """Call after each sample, with any windows that it completes."""
        alerts = list(filter(None, map(self._announce, windows)))
        evidence = self._reporter.take_sample(self._reading, next_s)
        if alerts:  # in one write with its evidence, or a power cut could leave it with none
            self._save([*alerts, *evidence])
        elif evidence or (windows and self._reporter.evidence.under_way):
            self._saver.save(evidence)  # so that a power cut takes neither the peak nor the curve

    def _announce(self, window: Window) -> AlertMessage | None:
        before = self._reporter.window.state
        self._reporter.testing = self._sensor_socket.testing
        alert = self._reporter.take(window)
        self._outputs.show()
        self._tell_state(new_window=True)
        if network := self._outputs.network:
            network.uplink.window(self._reading, changed=window.state is not before)
        if self._notifier and State.FAULT in (before, window.state):
            self._journal.later(partial(self._notifier.state, self.state()))
        if alert:
            log.info("alert %s: peak %sx, %s", alert.id, alert.peak, ", ".join(alert.strongest))
        if window.state is not before:
            said = " - ".join(filter(None, (window.state, window.fault)))
            log.info("%g s: %s", window.time_s, said)
            self._tell_systemd(f"STATUS={window.state}")
        return alert

    def _grant(self, request: str, detail: str) -> None:
        """Do what one of the owner's commands has asked through the socket."""
        match request:
            case Request.SWAB_PASSED:
                self._saver.swab_passed()
            case Request.TEST_ALERT:
                self._saver.save(self._reporter.alerts.test(self._reporter.time_s))
                self._outputs.sound_test()
            case Request.REPLACED:
                self._forget(detail)

    def _forget(self, sensor: str) -> None:
        """Start detecting afresh, without what was learned of a sensor that has been replaced."""
        detector = self._batcher.detector
        try:
            memory = detector.memory.without(sensor)
        except EthanoseError as error:
            log.warning("%s", error)
            return
        self._batcher.start_again(Detector(detector.model, memory, "counts"))
        self._save(self._reporter.alerts.interrupt(self._reporter.window))

    def _save(self, messages: Sequence[OutboxMessage] = ()) -> None:
        self._saved_s = self._reporter.time_s
        self._saver.save(messages, self._take_stock(), self._batcher.take_samples())

    def _take_stock(self) -> Memory:
        """The detector's memory. The state says from now on how much is in it."""
        detector = self._batcher.detector
        memory = detector.memory
        self._reporter.learning = LearningInfo(*learning(detector.model, memory))
        return memory

    def _check(self) -> None:
        """What goes by real time, and must not wait for a window."""
        self._checked_at = time.monotonic()
        self._tell_systemd("WATCHDOG=1")
        self._outputs.check()
        if self._saver.timekeeper.check():
            self._saver.clock_was_set()
        self._reporter.testing = self._sensor_socket.testing
        self._models.follow(self._use)
        self._feed_faults = self._feed.faults()
        self._tell_state()

    def _use(self, choice: Choice) -> None:
        if choice.model != self._batcher.detector.model:
            self._batcher.swap(choice.model)
        self._reporter.use(choice.model, choice.info)
        self._take_stock()
        self._tell_state()

    def _tell_state(self, new_window: bool = False) -> None:
        self._gather()
        if network := self._outputs.network:
            network.uplink.retry()
        news = self._reporter.has_news()
        if news and network:
            network.uplink.state()
        if news or new_window:
            self._sensor_socket.state = self.state()

    def _gather(self) -> None:
        """Give the reporter what the other threads have found."""
        found = {
            **self._feed_faults,
            "source": self._reading.fault,
            "journal": self._journal.fault,
            **self._outputs.faults(),
            "model": self._models.fault,
            "notify": self._notifier.problem if self._notifier else None,
        }
        faults = {part: message for part, message in found.items() if message}
        for part, message in faults.items() - self._reporter.faults.items():
            log.warning("%s: %s", part, message)
        self._reporter.faults, self._reporter.progress = faults, self._journal.store.progress

    def _deliver(self) -> None:
        """Give the outbox, and then the notifications, a little time to empty."""
        network, journal, began = self._outputs.network, self._journal, time.monotonic()

        def look() -> tuple[int, bool]:
            return len(journal.store.outbox()), bool(network and network.delivery.busy)

        alerts, busy = 0, True
        while (left_s := began + (STOP_S if self._stopping else DELIVER_S) - time.monotonic()) > 0:
            with suppress(TimeoutError):
                alerts, busy = journal.ask(look).result(min(left_s, STOP_S))
            self._tell_state()
            if not (busy or (alerts and network and not self._stopping)):
                break
            time.sleep(0.02)
        if network:
            network.uplink.state()  # which says how far the outbox has got
            if alerts:
                log.warning("alerts that wait in the journal for the next start: %d", alerts)
        if self._notifier and not self._stopping:
            self._notifier.close(NOTIFY_S)


def _fitting(settings: Settings, source: Opener | None, model: Model) -> Fitting:
    """A source that was handed in is not searched for sensors: it reads those that it is told."""
    if source is None:
        return find_fitting(settings, model, remember=True)
    return Fitting(settings.sensors or model.sensors, settings.circuit.applied_to(model.front_end))


def _open_notifier(settings: Settings, opened: ExitStack) -> "Notifier | None":
    if settings.notify_file is None:
        return None
    from ethanose.notifying.notifier import Notifier

    notifier = Notifier(settings.notify_file, settings.state_dir, settings.notify_raised)
    opened.callback(notifier.close)
    return notifier
