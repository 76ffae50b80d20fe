"""How well it detects on real recordings: the first figures in docs/detection.md.

It needs the public data sets that the page names, by default in ../shared/data/gas.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from sensirion_gas_index_algorithm.voc_algorithm import VocAlgorithm

from ethanose import load_model
from ethanose.calibration.fitting import calibrate
from ethanose.detection import Detector, FrontEnd, replay
from ethanose.evaluation import planted
from ethanose.evaluation.drives import Trial, exposures, outcome, outcome_table
from ethanose.evaluation.report import Table
from ethanose.recordings.dataset import read_dataset
from ethanose.simulation.planting import with_drink
from ethanose.training import holdout, job, recipe, rivals
from ethanose.training.report import results_table

PLANTED = 200
UNSEEN_DAYS = "day01", "day06", "day11"  # not looked at while the detector was designed
KNEES_PPM = {"5x": 17.0, "26x": 1.1, "60x": 0.3}


def only_mq3(recordings):
    return [
        replace(
            r, sensors=r.sensors[:1], samples=replace(r.samples, values=r.samples.values[:, :1])
        )
        for r in recordings
    ]


def both(recordings):
    return {"the MQ-3 alone": only_mq3(recordings), "all sensors": recordings}.items()


def driving(gas):
    every = read_dataset(gas / "driving-air")
    options = recipe.Options()
    for name, recordings in both(every):
        ripple = next(each for each in recordings if "ripple" in each.name)
        recordings = [each for each in recordings if each is not ripple]
        plan = holdout.folds(recipe.survey(recordings, options), 0)
        trials = {m: holdout.judge(plan, fit) for m, fit in rivals.methods(options, False).items()}
        ours = trials[rivals.DEFAULT]
        trials["Unseen days"] = [each for each in ours if each.recording.group in UNSEEN_DAYS]
        results = {m: job.Result.of(each, job.STRENGTHS, PLANTED, 1) for m, each in trials.items()}
        results_table(f"driving-air, {name}, days held out", results).print()
        model = next(each.model for each in ours if each.recording.group == ripple.group)
        outcome_table("The ripple fault", {name: outcome([Trial.of(model, ripple)])}).print()
        judges = [(each.model, each.recording) for each in ours]
        rows = [
            (
                sensitivity,
                *(planted.breaths(judges, knee, air, 40, 1).caught for air in (1.6, 12, 60)),
            )
            for sensitivity, knee in KNEES_PPM.items()
        ]
        heads = "Sensitivity", "Recirculating", "Low fan", "High fan"
        Table(f"Breath planted on driving-air, {name}: caught, of 40", heads, rows).print()
        if len(recordings[0].sensors) == 1:
            voc_index(recordings)


def voc_index(recordings):
    """Sensirion's VOC index, fed log resistance, with a threshold chosen in hindsight."""

    def index(recording, ticks):
        samples, algorithm = recording.samples, VocAlgorithm()
        time_s = np.arange(0, samples.time_s[-1])
        level = np.interp(
            time_s, samples.time_s, FrontEnd().log_conductance(samples.values[:, 0], "counts")
        )
        raw = (36_000 - ticks * (level + 3.5)).clip(20_001, 52_767).astype(int).tolist()
        values = np.array([algorithm.process(each) for each in raw])
        return np.lib.stride_tricks.sliding_window_view(values, 10).min(axis=1)

    rows, long = [], [each for each in recordings if each.samples.time_s[-1] > 480]
    weights = np.sqrt([each.samples.time_s[-1] for each in long])
    for ticks in 300, 1000, 3000:
        clean = [index(each, ticks) for each in recordings]
        peaks = sorted(
            part.max() for each in clean for part in np.array_split(each, len(each) // 600 + 1)
        )
        rng, best = np.random.default_rng(1), []
        for i in rng.choice(len(long), PLANTED, p=weights / weights.sum()):
            onset_s = int(rng.uniform(240, long[i].samples.time_s[-1] - 240))
            host = with_drink(
                planted.part(long[i], 0, onset_s + 250), FrontEnd(), onset_s, 1.6, rng
            )
            best.append(index(host, ticks)[onset_s : onset_s + 240].max())
        rows.append((ticks, *(int((np.array(best) > peaks[-1 - n]).sum()) for n in (0, 2))))
    heads = "Ticks for e times the resistance", "With no false alert", "With two"
    Table(
        f"Sensirion's VOC index on the MQ-3: 1.6x drinks caught, of {PLANTED}", heads, rows
    ).print()


def room(gas):
    every = sorted(read_dataset(gas / "room-air"), key=lambda each: each.name)
    for name, recordings in both(every):
        results, in_order = {}, {}
        for rig in "ab":
            own = [each for each in recordings if each.group[0] == rig]
            model = calibrate(load_model(), own[: len(own) // 3])
            trials = [Trial.of(model, each) for each in own[len(own) // 3 :]]
            results[f"Rig {rig}"] = job.Result.of(trials, job.STRENGTHS, PLANTED, 1)
            memory, model, in_order[rig] = None, load_model().for_sensors(own[0].sensors), 0
            for recording in own:
                detector = Detector(model, memory)
                windows, memory = detector.feed(recording.samples), detector.memory
                in_order[rig] += sum(w.alert.kind == "raised" for w in windows if w.alert)
        results_table(f"room-air, {name}, calibrated on a rig's first third", results).print()
        print(f"False alerts from an empty memory, learning as it goes: {in_order}\n")


def pulses(gas):
    rows = []
    for name, recordings in both(read_dataset(gas / "ethanol-pulses")):
        for recording in recordings:
            windows, (first_s, last_s) = replay(load_model(), recording), exposures(recording)[0]
            alerts = {w.alert.kind: round(w.time_s - last_s) for w in windows if w.alert}
            caught = any(w.state == "alcohol" for w in windows if first_s < w.time_s <= last_s)
            states = Counter(w.state for w in windows)
            left_s = round(windows[-1].time_s - last_s)
            rows.append(
                (
                    name,
                    recording.group,
                    caught,
                    alerts.get("cleared"),
                    left_s,
                    states["fault"] / len(windows),
                )
            )
    heads = "", "Run", "Caught", "Cleared after s", "Recording ends after s", "Share in fault"
    Table("ethanol-pulses, by the shipped model", heads, rows).print()


def home(gas):
    options, recordings = recipe.Options(600, 0, seed=100), read_dataset(gas / "home")
    labels = np.random.default_rng(0).permutation([each.alcohol[0] for each in recordings])
    cases = {
        "Wine against background and banana": recordings,
        "Wine against background": [each for each in recordings if "banana" not in each.name],
        "Labels shuffled": [
            replace(each, alcohol=np.full(len(each.samples), label))
            for each, label in zip(recordings, labels, strict=True)
        ],
    }
    rows = []
    for name, some in cases.items():
        training = job.train(gas, some, options, repeats=1 if "shuffled" in name else 3)
        first = outcome(training.splits[0])
        rows.append(
            (name, training.auc, first.false_alerts, first.clean_h, first.caught, first.exposures)
        )
    heads = "", "AUC", "False alerts", "Clean hours", "Caught", "Of"
    Table("home, days held out: AUC over three splits, alerts in the first", heads, rows).print()


def onsets(gas):
    options = recipe.Options(5, 0)
    plan = holdout.folds(recipe.survey(read_dataset(gas / "mq3-onsets"), options), 0)
    trials = holdout.judge(plan, lambda surveys: recipe.fit(surveys, options).model)
    outcome_table("mq3-onsets, recordings held out", {"Ethanose": outcome(trials)}).print()


def ignition(gas):
    """The wait for the first verdict, when the Pi's boot takes the drive's first seconds."""
    model, rows = load_model(), []
    drives = [each for each in read_dataset(gas / "driving-air") if "ripple" not in each.name]
    for boot_s in 15, 25, 40:
        waits_s = []
        for drive in drives:
            detector = Detector(model.for_sensors(drive.sensors), unit=drive.unit)
            windows = detector.feed(drive.samples[drive.samples.time_s >= boot_s])
            waits_s.append(next(w.time_s for w in windows if w.state != "warming_up"))
        rows.append((boot_s, *np.percentile(waits_s, (50, 90)).round().astype(int).tolist()))
    heads = "Assumed boot, s", "Median s", "90th percentile s"
    Table(f"From ignition to the first verdict, on {len(drives)} real drives", heads, rows).print()


if __name__ == "__main__":
    parts = {each.__name__: each for each in (driving, room, pulses, home, onsets, ignition)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gas", type=Path, default=Path(__file__).parents[2] / "shared/data/gas")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    for part in given.only if given.gas.is_dir() else ():
        parts[part](given.gas)
