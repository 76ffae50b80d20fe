"""How well it detects in simulation: the later figures in docs/detection.md.

The cars from 5000 up played no part in the design.
"""

import argparse
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from ethanose import load_model
from ethanose.calibration.fitting import calibrate
from ethanose.detection import Detector
from ethanose.evaluation.drives import Trial, outcome
from ethanose.evaluation.report import Table
from ethanose.simulation import (
    Breath,
    Drink,
    Drive,
    Occupant,
    Sanitiser,
    WasherFluid,
    describe,
    record,
    simulate,
    varied_drives,
)
from ethanose.training import recipe, rivals

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.stories import STORIES, goes_right

OPTIONS = recipe.Options(jobs=1)
CLEAN, EXPOSED = ("clean", "winter-morning"), ("open-drink", "faint", "vapour-at-power-on")
KNEES_PPM = {"5x": 17.0, "26x": 1.1, "60x": 0.3}  # the response at 0.4 mg/L


def slim(trial):
    """What `outcome` reads, so that a hundred hours fit in memory."""
    samples = replace(trial.recording.samples, values=trial.recording.samples.values[:, :0])
    return replace(trial, recording=replace(trial.recording, samples=samples))


def alerts(model, drive, memory=None):
    return [w.alert for w in Detector(model, memory).feed(record(drive).samples) if w.alert]


def quiet_car(car):
    surveys = recipe.survey([record(each) for each in varied_drives(8, car)], OPTIONS)
    models = {name: fit(surveys) for name, fit in rivals.methods(OPTIONS, True).items()}
    ordinary = [simulate("clean", car, 900 + day) for day in range(10)]
    models["Calibrated on three drives"] = calibrate(load_model(), ordinary[:3])
    found = defaultdict(list)
    for day in range(10):
        # Each scenario has a day of its own, or they would share their luck at power-on.
        for number, scenario in enumerate(CLEAN + EXPOSED):
            recording = simulate(scenario, car, 100 * number + day)
            for name, model in models.items():
                found["trial", name, scenario].append(slim(Trial.of(model, recording)))
    for number, scenario in enumerate(STORIES):
        for day in range(
            1000 + 10 * number, 1000 + 10 * number + (1 if scenario == "four-hours" else 5)
        ):
            for name in rivals.DEFAULT, "Calibrated on three drives":
                found["story", scenario, name].append(goes_right(models[name], scenario, car, day))
    memory = None
    for recording in ordinary:
        detector = Detector(load_model(), memory)
        detector.feed(recording.samples)
        memory = detector.memory
    for day in range(2000, 2010):
        for strength in 3, 5:
            drive = describe("vapour-at-power-on", car, day, 300, strength=strength)
            found["learned", strength].append(bool(alerts(load_model(), drive, memory)))
    return found


def quiet(cars):
    found = gathered(quiet_car, cars)
    rows = []
    for name in dict.fromkeys(key[1] for key in found if key[0] == "trial"):
        clean = outcome([trial for scenario in CLEAN for trial in found["trial", name, scenario]])
        each = [outcome(found["trial", name, scenario]) for scenario in EXPOSED]
        caught = [f"{o.caught}/{o.exposures}, {o.median_s:.0f} s" for o in each]
        rows.append((name, f"{clean.false_alerts} in {clean.clean_h:.0f} h", *caught))
    Table("Caught, and the median time to alert", ("", "False alerts", *EXPOSED), rows).print()
    names = rivals.DEFAULT, "Calibrated on three drives"
    rows = [(each, *(share(found["story", each, name]) for name in names)) for each in STORIES]
    Table("Drives that went right", ("Scenario", "Trained", "Calibrated"), rows).print()
    rows = [(f"{strength}x", share(found["learned", strength])) for strength in (3, 5)]
    Table("At power-on, after a unit has learned ten drives", ("Drink", "Caught"), rows).print()


def sober_model(car, knee_ppm):
    return recipe.train(
        [simulate("occupied", car, day, knee_ppm=knee_ppm) for day in range(20)], OPTIONS
    )


def occupied_car(car):
    rng, found = np.random.default_rng(car), defaultdict(list)
    knee_ppm = rng.uniform(1, 2.5)
    model = sober_model(car, knee_ppm)
    for day in range(100, 130):
        sober = describe("occupied", car, day, knee_ppm=knee_ppm)
        found["Sober drives that alerted"].append(bool(alerts(model, sober)))
        drinker = describe("drinking-driver", car, day + 100, knee_ppm=knee_ppm)
        found["Drinking drivers caught"].append(bool(alerts(model, drinker)))
        heavy = [
            replace(e, breath_ppm=60.0) if isinstance(e, Occupant) else e for e in sober.events
        ]
        found["Sober drives that alerted, at 60 ppm"].append(
            bool(alerts(model, replace(sober, events=tuple(heavy))))
        )
        if day % 2:
            continue
        start_s = rng.uniform(240, 700)
        burst = rng.choice(
            [
                Sanitiser(start_s, grams=rng.uniform(0.3, 2)),
                WasherFluid(start_s, ppm=rng.uniform(10, 100)),
            ]
        )
        for name, event in (
            ("Drinks", Drink(start_s, strength=rng.uniform(2, 8))),
            ("Bursts", burst),
        ):
            if told := alerts(model, sober.plus(event)):
                found[f"{name} called lasting"].append(
                    any(each.kind == "sustained" for each in told)
                )
    return found


def breath_car(car):
    found = defaultdict(list)
    for sensitivity, knee_ppm in KNEES_PPM.items():
        model = sober_model(car, knee_ppm)
        for day in range(100, 110):
            for air in 1.6, 12, 60:
                drive = Drive(
                    (Breath(), Occupant()), car, day, knee_ppm=knee_ppm, air_changes_per_h=air
                )
                found[sensitivity, air].append(bool(alerts(model, drive)))
            sober = describe("occupied", car, day, knee_ppm=knee_ppm)
            found[sensitivity, "sober"].append(bool(alerts(model, sober)))
    return found


def breath(cars):
    rows = [(name, share(each)) for name, each in gathered(occupied_car, cars).items()]
    Table("An occupied cabin, with a knee of 1 to 2.5 ppm", ("", "Drives"), rows).print()
    found = gathered(breath_car, cars[: len(cars) // 2])
    rows = [
        (name, *(share(found[name, each]) for each in (1.6, 12, 60, "sober"))) for name in KNEES_PPM
    ]
    heads = "Sensitivity", "Recirculating", "Low fan", "High fan", "Sober drives that alerted"
    Table("A driver at 0.08% for half an hour", heads, rows).print()


def gathered(work, cars):
    found = defaultdict(list)
    for part in Parallel(-1, return_as="generator")(map(delayed(work), cars)):
        for key, values in part.items():
            found[key] += values
    return found


def share(results):
    return f"{sum(results)}/{len(results)}"


if __name__ == "__main__":
    parts = {"quiet": quiet, "breath": breath}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", type=int, default=10)
    parser.add_argument("--first", type=int, default=5000)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    for part in given.only:
        parts[part](range(given.first, given.first + given.cars))
