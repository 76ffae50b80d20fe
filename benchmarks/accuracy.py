"""How well it detects: every figure in docs/detection.md.

Simulated cars from 5000 up were never used while the detector was written. The public
recordings are read from ../shared/data/gas where that exists.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from ethanose import load_model
from ethanose.cabin import SENSORS
from ethanose.calibration.fitting import calibrate
from ethanose.detection import Detector, replay
from ethanose.evaluation.drives import Trial, outcome, outcome_table
from ethanose.evaluation.report import Table
from ethanose.recordings.dataset import read_dataset
from ethanose.simulation import (
    describe,
    paper_drives,
    record,
    record_power_ons,
    simulate,
    varied_drives,
)
from ethanose.simulation.faults import Fault
from ethanose.training import job, recipe, rivals

GAS = Path(__file__).resolve().parents[2] / "shared/data/gas"
OPTIONS = recipe.Options(jobs=1)
CLEAN, EXPOSED = ("clean", "winter-morning"), ("open-drink", "faint", "vapour-at-power-on")
BREATH = "breath-recirculating", "breath-low-fan", "breath-high-fan"
QUIET, STAYS, ONE = [], ["raised", "sustained"], ["raised", "sustained", "cleared"]
EVENTS = {
    **dict.fromkeys(("supply-dip", "window-open", "long-parked", "gap", "heaters-off"), QUIET),
    **dict.fromkeys(("slow-rise", "weakening"), STAYS),
    **dict.fromkeys(("faint", "open-drink", "overwhelming", "warms-during-exposure"), ONE),
    **dict.fromkeys(("sanitiser", "exhaust"), ("raised", "cleared")),
}


def kinds(windows):
    return [window.alert.kind for window in windows if window.alert]


def slim(trial):
    """What `outcome` reads, so that a hundred hours fit in memory."""
    samples = replace(trial.recording.samples, values=trial.recording.samples.values[:, :0])
    return replace(trial, recording=replace(trial.recording, samples=samples))


def one_car(car, days):
    """Trials by (detector, scenario), and for each event whether it went as it should."""
    surveys = recipe.survey([record(each) for each in varied_drives(8, car)], OPTIONS)
    models = {name: fit(surveys) for name, fit in rivals.methods(OPTIONS).items()}
    ours = models[rivals.DEFAULT]
    models["Calibrated on 30 min"] = calibrate(load_model(), [simulate("clean", car, 999)])
    models["Trained on 2 + 2"] = recipe.train([record(d) for d in paper_drives(4, car)], OPTIONS)
    trials, right = defaultdict(list), defaultdict(list)
    for day in range(days):
        # Each scenario has a day of its own, or they would share their luck at power-on.
        for number, scenario in enumerate(CLEAN + EXPOSED):
            drive = describe(scenario, car, 100 * number + day)
            dead = drive.plus(Fault(0, kind="open", sensors=(SENSORS[day % 7],)))
            trials["One sensor dead", scenario].append(slim(Trial.of(ours, record(dead))))
            recording = record(drive)
            for name, model in models.items():
                trials[name, scenario].append(slim(Trial.of(model, recording)))
    for day in range(days // 2):
        for scenario in BREATH:
            trials["Breath", scenario].append(slim(Trial.of(ours, simulate(scenario, car, day))))
        for scenario, expected in EVENTS.items():
            drive = describe(scenario, car, day)
            windows = replay(ours, record(drive))
            right[scenario].append(kinds(windows) == list(expected))
            if scenario == "warms-during-exposure":
                after = [w.state for w in windows if w.time_s >= drive.events[0].end_s + 600]
                right[f"{scenario}, in ten minutes"].append(set(after) == {"clear"})
        before, after = record_power_ons(describe("restart", car, day))
        first = Detector(ours)
        first.feed(before.samples)
        right["restart"].append(kinds(Detector(ours, first.memory).feed(after.samples)) == STAYS)
    right["four-hours"].append(kinds(replay(ours, simulate("four-hours", car))) == ONE)
    return trials, right


def simulated(cars, days):
    trials, right = defaultdict(list), defaultdict(list)
    jobs = (delayed(one_car)(5000 + car, days) for car in range(cars))
    for parts in Parallel(-1, return_as="generator")(jobs):
        for whole, part in zip((trials, right), parts, strict=True):
            for key, values in part.items():
                whole[key] += values
    rows = []
    for name in dict.fromkeys(name for name, _ in trials if name != "Breath"):
        clean = outcome([trial for scenario in CLEAN for trial in trials[name, scenario]])
        each = [outcome(trials[name, scenario]) for scenario in EXPOSED]
        false = f"{clean.false_alerts} in {clean.clean_h:.0f} h"
        caught = [f"{o.caught}/{o.exposures}, {o.median_s:.0f} s" for o in each]
        rows.append((name, false, 100 * clean.false_per_h_at_most, clean.clear_share, *caught))
    heads = "", "False alerts", "In 100 h, at most", "Clear", *EXPOSED
    Table(f"Simulated: {cars} cars; caught, and the median time to alert", heads, rows).print()
    breath = {scenario: outcome(trials["Breath", scenario]) for scenario in BREATH}
    outcome_table("Simulated: a driver at 0.08% for an hour", breath).print()
    rows = [(scenario, f"{sum(each)}/{len(each)}") for scenario, each in right.items()]
    Table("Simulated: drives with exactly the right alerts", ("Scenario", "Right"), rows).print()


def real():
    options = recipe.Options(600, 0, seed=100)
    home = read_dataset(GAS / "home")
    rng = np.random.default_rng(0)

    def shuffled():
        labels = rng.permutation([each.alcohol[0] for each in home])
        pairs = zip(home, labels, strict=True)
        return [replace(r, alcohol=np.full(len(r.samples), label)) for r, label in pairs]

    plain = [each for each in home if "banana" not in each.name]
    rows = [
        ("Wine against background and banana", job.train(GAS, home, options, repeats=5).auc),
        ("Wine against background", job.train(GAS, plain, options, repeats=5).auc),
        (
            "Labels shuffled, mean of 5",
            np.mean([job.train(GAS, shuffled(), options, repeats=1).auc.value for _ in range(5)]),
        ),
    ]
    Table("Real: home, days held out, five splits", ("", "AUC"), rows).print()
    outcomes, _ = job.evaluate(GAS, read_dataset(GAS / "mq3-onsets"), recipe.Options(5, 0))
    outcome_table("Real: MQ-3 onsets, recordings held out", outcomes).print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", type=int, default=20)
    parser.add_argument("--days", type=int, default=10)
    given = parser.parse_args()
    if given.cars:
        simulated(given.cars, given.days)
    if GAS.is_dir():
        real()
