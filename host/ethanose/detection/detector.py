"""The whole path of a sample, from health checks to alerts."""

from collections import deque

import numpy as np
from msgspec import structs

from ethanose.detection import tuning
from ethanose.detection.baseline.memory import Memory
from ethanose.detection.baseline.states import Baseline, Event, Moment, Phase
from ethanose.detection.conditioning import Air, Conditioned, Conditioner, check_range
from ethanose.detection.decision.classifier import Classifier
from ethanose.detection.decision.features import Features, FeatureTable, Present, plain_table
from ethanose.detection.decision.policy import AlertPolicy
from ethanose.detection.events import Alert, AlertKind, Course, Health, State, Window
from ethanose.detection.model import Model
from ethanose.detection.samples import Floats, Recording, Samples, Unit
from ethanose.detection.signal.past import Past, Trace, windows_in
from ethanose.detection.signal.windows import median, medians
from ethanose.errors import EthanoseError

Verdict = tuple[State, float | None, Alert | None, Course | None]


class Detector:
    """Judges one power-on of a set of sensors.

    `memory` is the last Detector's, if there was one. `unit` is that of the samples to come,
    by default the model's.
    """

    def __init__(self, model: Model, memory: Memory | None = None, unit: Unit | None = None):
        self.model, self._unit = model, unit or model.unit
        self._classifier, self._policy = Classifier(model), AlertPolicy(model)
        self._start(memory)

    def _start(self, memory: Memory | None) -> None:
        spec, sensors = self.model.conditioning, len(self.model.sensors)
        self._memory = Memory.of(self.model, memory)
        self._conditioner = Conditioner(spec, self._unit, *self._memory.usual_and_top())
        self._past, self._table = Past(sensors, spec.window_s), FeatureTable(spec.span)
        self._baseline = Baseline(self._memory.exposure, sensors)
        # The latest clear windows, from which clean air is learned. An exposure sets it to None.
        count = windows_in(tuning.TEACHES_AFTER_S, spec.window_s)
        self._clean: deque[Floats] | None = deque(maxlen=count)
        self._deaf: set[int] = set()

    @property
    def memory(self) -> Memory:
        """What to give the next power-on, if this one ended now."""
        if self._baseline.phase is Phase.STARTING:
            return self._memory
        exposure, clean = self._baseline.exposure, self._clean
        memory = structs.replace(self._memory, exposure=exposure.remembered() if exposure else {})
        if clean is None or len(clean) != clean.maxlen:
            return memory
        return memory.after_drive(medians(np.array(clean)))

    def feed(self, samples: Samples) -> list[Window]:
        """The windows that these samples complete, however the stream is cut into blocks."""
        windows: list[Window] = []
        for block in self._conditioner.feed(samples):
            done = len(windows)
            while (start := len(windows) - done) < len(block.airs):
                windows += self._judge(block, slice(start, None))
        return windows

    def tabulate(self, samples: Samples) -> Floats:
        """Take samples as `feed` does, but return their features and judge nothing."""
        width = len(self.model.conditioning.feature_names)
        tables: list[Floats] = [np.empty((0, width))]
        for block in self._conditioner.feed(samples):
            _, trace, features = self._features(block, slice(None))
            self._past.keep(trace, block.end_s[-1], block.remembered)
            tables.append(features.table[:, :width])
        return np.concatenate(tables)

    def _features(self, block: Conditioned, rows: slice) -> tuple[Present, Trace, Features]:
        now = block.now.take(rows)
        trace = self._past.trace(block.end_s[rows], block.remembered[rows])
        features = self._table(now, trace, trace.rows)
        if self.model.conditioning.drift_line:
            features = features._replace(table=plain_table(now.stats))
        return now, trace, features

    def _judge(self, block: Conditioned, rows: slice) -> list[Window]:
        """Judge these windows, but stop where an exposure ends, since that rewrites the past."""
        now, trace, features = self._features(block, rows)
        strongest, lines = features.strongest, features.line
        scores = self._classifier.score(features.table, strongest)
        scored, lasting_s = strongest == strongest, self.model.policy.sustained_after_s
        airs, verdicts, ended = block.airs[rows], [], False
        for row, (air, score) in enumerate(zip(airs, scores.tolist(), strict=True)):
            moment, held = Moment(air.time_s, now, trace, row, lasting_s), self._baseline.exposure
            verdicts.append(self._step(air, score if scored[row] else None, moment, lines[row]))
            if ended := held is not None and self._baseline.exposure is None:
                break
        count = len(verdicts)
        self._past.keep(trace, airs[count - 1].time_s, block.remembered[rows][:count])
        if ended:
            # Forget the exposure's high levels, which would hide the next one. Leave room for a
            # draught, because the window that aired the cabin may be shut again.
            self._past.replace(block.remembered[rows][count - 1], tuning.DRAUGHT)
        return self._windows(airs, verdicts, block.raw[rows][:count], (now.levels - lines)[:count])

    def _step(self, air: Air, score: float | None, moment: Moment, line: Floats) -> Verdict:
        """Judge one window. Where the baseline is held, that replaces `line` in place."""
        baseline, policy, levels = self._baseline, self._policy, moment.now.levels[moment.row]
        if baseline.phase is Phase.STARTING and score is not None:
            baseline.look_for_last_exposure(moment)
        exposure = baseline.exposure
        if exposure and score is not None:
            held = exposure.step(air.time_s, levels - moment.now.doubt[moment.row], score)
            score = score if self.model.band is None else held  # the paper's SVM is bare
        course = exposure.trend.course(score is None or score > 0) if exposure else Course.UNDECIDED
        state, kind = policy.step(air, score, course is Course.LASTING)
        if kind is AlertKind.RAISED:
            baseline.on(Event.RAISED, moment)
        if exposure := baseline.exposure:
            line[:], self._clean = exposure.onset.line, None
            if policy.quiet:
                baseline.on(Event.QUIET, moment)
        elif state is State.CLEAR and self._clean is not None:
            self._clean.append(levels)
        if exposure or self._deaf:
            lasting = exposure is not None and exposure.onset.seen and course is Course.LASTING
            self._name_deaf(air, (levels - line).tolist(), lasting)
        strengths = np.exp(levels - line).tolist() if exposure else []
        return state, score, *policy.describe(kind, strengths, course)

    def _name_deaf(self, air: Air, excess: list[float], lasting: bool) -> None:
        """Call a sensor unresponsive while it stays level in vapour that lifts the others."""
        known = {i: each for i, each in enumerate(excess) if each == each}
        if lasting and len(known) > 2 and (middle := median(known.values())) > tuning.DRAUGHT:
            self._deaf |= {i for i, each in known.items() if each < middle / 5}
        self._deaf -= {i for i, each in known.items() if each > tuning.DRAUGHT}
        for i in self._deaf & known.keys():
            air.health[i] = Health.UNRESPONSIVE

    def _windows(
        self, airs: list[Air], verdicts: list[Verdict], raw: Floats, excess: Floats
    ) -> list[Window]:
        shown = self.model.front_end.reading(np.array((raw, raw - excess)), self._unit)
        numbers = np.concatenate((shown, np.exp(excess)[None])).swapaxes(0, 1)
        columns = np.where(numbers == numbers, numbers, np.array(None)).tolist()
        return [
            Window(
                air.time_s, state, score, tuple(readings), tuple(baselines), tuple(strengths),
                tuple(air.health), air.fault, alert, course,
            )
            for air, (state, score, alert, course), (readings, baselines, strengths)
            in zip(airs, verdicts, columns, strict=False)
        ]  # fmt: skip

    def swap(self, model: Model) -> None:
        """Go on with another model. An open alert stays open, and so does its held baseline."""
        if model.sensors != self.model.sensors:
            names = ", ".join(model.sensors)
            raise EthanoseError(f"the new model reads {names}, not the sensors in use")
        old, spec, baseline = self.model.conditioning, model.conditioning, self._baseline
        alike = structs.replace(spec, low=old.low, span=old.span) == old
        self.model = self._policy.model = model
        self._classifier, self._table = Classifier(model), FeatureTable(spec.span)
        if not alike or model.clean_air != self._memory.calibration:
            self._start(self._memory)
            self._baseline, self._clean = baseline, None


def window_features(model: Model, recording: Recording) -> Floats:
    """(windows, features): the table that an exported Pipeline reads. NaN rows have no score."""
    check_range(model.conditioning, recording)
    return Detector(model, unit=recording.unit).tabulate(recording.samples)


def replay(model: Model, recording: Recording) -> list[Window]:
    """What a unit with no memory would have said of this recording."""
    check_range(model.conditioning, recording)
    model = model if model.calibrated else model.for_sensors(recording.sensors)
    return Detector(model, unit=recording.unit).feed(recording.samples)
