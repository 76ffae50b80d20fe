"""The dose test, which measures each sensor's sensitivity with a little evaporated spirit."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ethanose.calibration import dose
from ethanose.cures import SENSOR_AILMENTS
from ethanose.detection import Health, Recording, Samples, State
from ethanose.devices.source import portable_samples, recording_unit, stack
from ethanose.errors import EthanoseError
from ethanose.files import check_outputs
from ethanose.messaging.payloads import UnitState
from ethanose.modelfile import load_model
from ethanose.owner.checks.dose_history import FILE_NAME, Baseline, History
from ethanose.owner.findings import Finding, Grade
from ethanose.owner.panel import Ratios, Show, minutes, panel, times
from ethanose.owner.probe import Probe, probing
from ethanose.owner.record import next_path
from ethanose.recordings.writer import write_recording
from ethanose.unit.sensor_socket import Tick
from ethanose.unit.settings import Settings

USUAL_PPM = 5.0  # about what a drinker leaves in a cabin; every response is stated for it
LEAST_PPM, MOST_PPM = 2.0, 50.0  # less is lost in a sensor's wander, and more can saturate it
SETTLE_S, OFFER_S, AIR_S = 1800.0, 300.0, 600.0  # the longest that each wait may take
MEASURE_S = dose.LEAST_S + 120.0
_LEAST_RESPONSE = 1.1  # clean air wanders by nearly this much
_MEASURABLE = Health.OK, Health.UNRESPONSIVE
_AIRED_RATIO = 1.15
_DULLED = 2.0  # times the knee; two tests of one sensor can differ by nearly half


def checked_ppm(spirit_ml: float, percent: float, cabin_m3: float) -> float:
    ppm = dose.dose_ppm(spirit_ml, percent, cabin_m3)
    if not LEAST_PPM <= ppm <= MOST_PPM:
        raise EthanoseError(
            f"{spirit_ml:g} mL would give {ppm:.1f} ppm, and the test needs {LEAST_PPM:g} to "
            f"{MOST_PPM:g}; use about {usual_ml(percent, cabin_m3):g} mL"
        )
    return ppm


def usual_ml(percent: float, cabin_m3: float) -> float:
    """An amount that a 1 mL syringe can measure."""
    return max(round(20 * USUAL_PPM / dose.dose_ppm(1, percent, cabin_m3)), 1) / 20


def dose_test(
    settings: Settings,
    ppm: float,
    folder: Path,
    typed: Callable[[], str],
    source: str | None = None,
) -> list[Finding]:
    """Guide the owner through the test, keep its recording in `folder`, and say what it shows."""
    # A bad folder or file is found now, and not after half an hour.
    check_outputs([next_path(folder, "dose", simulated=False), settings.state_dir / FILE_NAME])
    history = History(settings.state_dir)
    with (
        probing(settings, load_model(settings.model), source) as probe,
        panel("Dose test", "Q ends the test", probe.front_end) as show,
    ):
        test = _Test(probe, show, typed)
        try:
            test.wait_for_dose()
        except EthanoseError as error:
            return [Finding("dose", Grade.FAIL, f"not measured: {error}")]
        test.measure()
        recording, state = test.recording(ppm), test.heard[-1].state
        path = next_path(folder, "dose", state.simulated)
        try:
            found = dose.measure(recording, probe.front_end)
        except EthanoseError as error:
            # Its dose is not what the air held, so it must not be trained on.
            write_recording(path := path.with_name(f"{path.name}.refused"), recording)
            findings = [Finding("dose", Grade.FAIL, f"not measured: {test.failure or error}")]
        else:
            write_recording(path, recording)
            findings = [*_sensors(found, state, history.baselines(state)), *_verdict(found)]
            history.add(state, found)
        test.wait_until_aired()
    alert = "an alert was raised, marked as a test" if test.alerted else "this dose raised no alert"
    return [*findings, Finding("alert", Grade.NOTE, alert), Finding("saved", Grade.NOTE, str(path))]


class _Test:
    def __init__(self, probe: Probe, show: Show, typed: Callable[[], str]) -> None:
        self.heard: list[Tick] = []
        self.failure: EthanoseError | None = None  # why the unit's samples ended too soon
        self._probe, self._show, self._typed = probe, show, typed
        self._ratios = Ratios(probe.front_end)
        self._dosed_s, self._quit = math.inf, False

    @property
    def alerted(self) -> bool:
        return any(tick.state.state is State.ALCOHOL and tick.state.test for tick in self.heard)

    def wait_for_dose(self) -> None:
        """Raises EthanoseError if the air does not settle, or the dose does not come."""
        wait = (
            "Close the car, with nobody in it and the fan off. Keep the spirit sealed until the "
            "air has settled, which takes four minutes or more."
        )
        for pressed in self._follow(SETTLE_S, wait):
            if pressed or not self._unsettled():
                break
        if self._quit:
            raise EthanoseError("you gave up before the dose")
        if why := self._unsettled():
            raise EthanoseError(why)
        self._probe.unit().declare_test()
        pour = (
            "The air has settled. Press SPACE. Then spread the spirit on a saucer in the car, and "
            "shut the door at once."
        )
        if not (pressed or any(self._follow(OFFER_S, pour))):
            raise EthanoseError("SPACE was not pressed, so the time of the dose is not known")
        self._dosed_s = self.heard[-1].time_s
        self._ratios.hold()

    def measure(self) -> None:
        """If the unit stops or Ctrl-C is pressed, what was measured until then is kept."""
        try:
            for _ in self._follow(MEASURE_S, "Keep the car shut while the spirit evaporates."):
                pass
        except KeyboardInterrupt:
            pass
        except EthanoseError as error:
            self.failure = error

    def wait_until_aired(self) -> None:
        """The test stays declared meanwhile, so that what is left raises no real alert."""
        with suppress(EthanoseError, KeyboardInterrupt):  # the result stands, however this ends
            for _ in self._follow(AIR_S, "That is done. Take the saucer out and open the doors."):
                if not any(ratio > _AIRED_RATIO for ratio in self._ratios.now()):
                    return

    def recording(self, ppm: float) -> Recording:
        front_end, state = self._probe.front_end, self.heard[-1].state
        samples = portable_samples(_samples(self.heard), front_end)
        sensors = tuple(sensor.name for sensor in state.sensors)
        # A sensor that was not working has a number, but not one that says anything of alcohol.
        broken = [sensor.health not in _MEASURABLE for sensor in state.sensors]
        samples.values[:, broken] = np.nan
        return Recording(
            "the dose test",
            sensors,
            recording_unit(front_end),
            samples,
            samples.time_s >= self._dosed_s,
            simulated=state.simulated,
            unit_id=state.unit,
            dose_ppm=ppm,
        )

    def _unsettled(self) -> str | None:
        state = self.heard[-1].state
        if state.state is not State.CLEAR:
            return f"{state.fault or f'the state is {state.state}'}; the test needs clean air"
        start_s = self.heard[-1].time_s - dose.SETTLING_S
        recent = _samples([tick for tick in self.heard if tick.time_s >= start_s])
        try:
            levels = self._probe.front_end.log_conductance(recent.values, "counts")
            dose.check_settled(recent.time_s, levels)
        except EthanoseError as error:
            return str(error)
        return None

    def _follow(self, limit_s: float, instruction: str) -> Iterator[bool]:
        """Show each sample until the time is up or Q is pressed. Yields whether SPACE was."""
        end_s = math.inf
        for tick in self._probe.ticks:
            end_s = min(end_s, tick.time_s + limit_s)
            self.heard.append(tick)
            self._ratios.add(tick)
            left = f"at most {minutes(max(end_s - tick.time_s, 0))} left"
            self._show(tick, [times(ratio) for ratio in self._ratios.now()], left, instruction)
            keys = self._typed().lower()
            self._quit = "q" in keys
            yield " " in keys
            if tick.time_s >= end_s or self._quit:
                return


def _samples(ticks: Sequence[Tick]) -> Samples:
    return stack([tick.time_s for tick in ticks], [tick.reading for tick in ticks])


def _sensors(
    found: dose.Sensitivity, state: UnitState, earlier: dict[str, Baseline]
) -> Iterator[Finding]:
    rows = zip(state.sensors, found.knee_ppm, found.response(USUAL_PPM), strict=True)
    for sensor, knee_ppm, response in rows:
        if math.isnan(response):
            cure = SENSOR_AILMENTS.get(sensor.health, SENSOR_AILMENTS[Health.MISSING])
            yield Finding(sensor.name, Grade.FAIL, f"{sensor.place}: not measured. {cure}")
            continue
        grade = Grade.OK
        message = f"{sensor.place}: {USUAL_PPM:g} ppm gives {response:.1f} times clean air"
        if before := earlier.get(sensor.name):
            was = dose.Sensitivity((sensor.name,), np.array(before.knee_ppm)).response(USUAL_PPM)
            message += f", and gave {was:.1f} on {before.day}"
            if knee_ppm > _DULLED * before.knee_ppm and was > _LEAST_RESPONSE * response:
                grade, message = Grade.WARN, f"{message}; it has dulled, so think of replacing it"
        if grade is Grade.OK and response < _LEAST_RESPONSE:
            grade, message = Grade.WARN, f"{message}; that is too little to measure, so swab it"
        yield Finding(sensor.name, grade, message)


def _verdict(found: dose.Sensitivity) -> Iterator[Finding]:
    ventilations = {"with the fan on": dose.FAN, "on recirculation": dose.RECIRCULATING}
    for ventilation, air_changes_per_h in ventilations.items():
        response = found.to_driver(air_changes_per_h)
        sensed = response >= dose.SENSED
        message = (
            f"{ventilation}, this unit {'could' if sensed else 'could not'} sense a driver at "
            f"0.08%, whose breath would give about {response:.1f} times clean air in half an "
            f"hour; it needs {dose.SENSED:g}"
        )
        yield Finding("driver", Grade.OK if sensed else Grade.WARN, message)
