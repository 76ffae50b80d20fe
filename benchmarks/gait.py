"""What the gait method shows on real sober walks and on simulated studies, and its speed.

python benchmarks/gait.py           the pace in real walks, the speed, and a planted effect
python benchmarks/gait.py --full    every figure of docs/gait.md, which is slow

An optional FOLDER holds the public walks, as watch-walks/ and phone-watch-walks/.
"""

import argparse
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from ethanose.errors import EthanoseError
from ethanose.impairment.gait import CLASSIFIERS, DEFAULT_LIMIT_UG_L, REGRESSORS
from ethanose.impairment.gait.differences import read_differences
from ethanose.impairment.gait.features import ADDED, measure
from ethanose.impairment.gait.learners import BREATH, above_breath, judge
from ethanose.impairment.study.simulated import simulate_study

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from support.walks import chair_walks, labelled, random_half, swaying, watch_walks  # noqa: E402

TASK = above_breath(DEFAULT_LIMIT_UG_L)
MODELS = [*((TASK, each) for each in CLASSIFIERS), *((BREATH, each) for each in REGRESSORS)]
SECONDS = 30  # of each watch walk


def auroc(differences, method=CLASSIFIERS[0], task=TASK):
    return judge(method, method, task, differences, jobs=None).auroc


def spread(areas):
    return f"{np.mean(areas):.2f} ({min(areas):.2f} to {max(areas):.2f} in {len(areas)} draws)"


def measured(people, sway_m_s2=0.0, above=(), seed=0):
    rng = np.random.default_rng(seed)
    return {
        person: [
            {
                d: measure(swaying(m, sway_m_s2, rng) if (person, n) in above else m)
                for d, m in walk.items()
            }
            for n, walk in enumerate(own)
        ]
        for person, own in people.items()
    }


def has_walking(motion):
    with suppress(EthanoseError):
        return bool(measure(motion))
    return False


def cadence(name, people):
    """Prints the pace, and returns the walks in which every device shows walking."""
    for device in next(iter(people.values()))[0]:
        found = [[w[device] for w in own if has_walking(w[device])] for own in people.values()]
        paces = [np.median([measure(motion).steps_per_min for motion in own]) for own in found]
        print(
            f"{name}, {device}: walking found in {sum(map(len, found))} of "
            f"{sum(map(len, people.values()))}; the {len(paces)} people take "
            f"{min(paces):.0f} to {max(paces):.0f} steps a minute"
        )
    return {p: [w for w in own if all(map(has_walking, w.values()))] for p, own in people.items()}


def planted(name, people):
    sober = measured(people)
    halves = [random_half(people, np.random.default_rng(seed)) for seed in range(5)]
    areas = [auroc(labelled(sober, half)).value for half in halves]
    print(f"{name}, random labels: AUROC {spread(areas)}")
    for sway_m_s2 in (0.25, 0.5, 1.0):
        differences = labelled(measured(people, sway_m_s2, halves[0]), halves[0])
        paper = differences.without(*ADDED)
        print(f"  sway {sway_m_s2:.2f} m/s^2: {auroc(differences)}; Table IV alone {auroc(paper)}")


def real(folder, full):
    whole = watch_walks(folder)
    start_s = time.process_time()
    hours = sum(measure(m).walking_s for own in whole.values() for m in own) / 3600
    print(f"Features: {(time.process_time() - start_s) / hours:.2f} s of CPU an hour of walking")
    cadence("Long walks", {p: [{"watch": m} for m in own] for p, own in whole.items()})
    runs = cadence("Chair walks", chair_walks(folder))
    paces = [[g.steps_per_min for g in w.values()] for own in measured(runs).values() for w in own]
    apart = np.median(np.abs(np.diff(paces)))
    print(f"Chair walks: phone and watch differ by a median {apart:.1f} steps a minute")
    if full:
        planted("Chair walks, both devices", runs)
        cut = {p: [{"watch": m} for m in own] for p, own in watch_walks(folder, SECONDS).items()}
        planted(f"Long walks, {SECONDS} s", cut)


def simulated_areas(effect, seed):
    with tempfile.TemporaryDirectory() as scratch:
        study = simulate_study(Path(scratch), ["gait"], people=30, effect=effect, seed=seed)
        differences = read_differences(study, ["phone", "watch"])
    return [auroc(differences, method, task).value for task, method in MODELS]


def simulated(full):
    found = simulated_areas(1, 100)
    chance = np.array([simulated_areas(0, seed) for seed in range(100, 104 if full else 100)])
    print(f"Simulated, 30 people, phone and watch: pooled AUROC at {DEFAULT_LIMIT_UG_L} ug/L")
    for n, (task, method) in enumerate(MODELS):
        without = f", no effect {spread(chance[:, n])}" if full else ""
        print(f"  {task.kind:<11}{method:<18} planted {found[n]:.2f}{without}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT.parent / "shared/data/driver")
    asked = parser.parse_args()
    if asked.folder.is_dir():
        real(asked.folder, asked.full)
    simulated(asked.full)
