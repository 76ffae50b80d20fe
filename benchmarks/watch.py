"""The watch's speed beside its libraries. With --bar-crawl, both models on real recordings.

python benchmarks/watch.py
python benchmarks/watch.py --bar-crawl FOLDER
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import tsfresh

from ethanose.evaluation.report import Table
from ethanose.impairment.study.simulated import simulate_study
from ethanose.impairment.watch import window_features
from ethanose.impairment.watch.reading.exports import read_wrist


def ethanose(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "ethanose", *map(str, words)], check=True)


def by_tsfresh(signal: np.ndarray) -> np.ndarray:
    frame = pd.DataFrame({"id": 0, "x": signal})
    found = tsfresh.extract_features(frame, column_id="id", n_jobs=0, disable_progressbar=True)
    return found.iloc[0].to_numpy()


def features(motion_g: np.ndarray) -> Table:
    """In CPU seconds, after a first call has loaded what each side needs."""
    window_features(motion_g[:100])
    by_tsfresh(motion_g[:100])
    rows = []
    for samples in (180, 750, 4500):
        began = time.process_time()
        theirs = by_tsfresh(motion_g[:samples])
        between = time.process_time()
        ours = [window_features(motion_g[:samples]) for _ in range(5)][0]  # noqa: RUF015
        theirs_s, ours_s = between - began, (time.process_time() - between) / 5
        same = np.isclose([*ours.values()], theirs, rtol=1e-9, atol=1e-12, equal_nan=True).sum()
        rows.append(
            [samples, theirs_s, ours_s, f"{theirs_s / ours_s:.0f}x", f"{same} of {len(theirs)}"]
        )
    return Table("One window", ["Samples", "tsfresh s", "Ethanose s", "Faster", "Equal"], rows)


def cpu_s(*words: object) -> float:
    before = os.times()
    subprocess.run([sys.executable, *map(str, words)], check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - sum(before[2:4])


def scoring(folder: Path) -> Table:
    """Nearly all of a short job is its imports, so it stands beside another library's."""
    drives, model = folder / "watch/p01", folder / "watch.model"
    ethanose("watch", "train", folder, "--out", model, "--lasso-c", 1)
    score = ("watch", "score", drives / "severe", "--sober", drives / "sober", "--model", model)
    jobs = {
        "import sklearn": ("-c", "import sklearn"),
        "import tsfresh": ("-c", "import tsfresh"),
        "watch score, 4 minutes": ("-m", "ethanose", *score),
    }
    took_s = np.median([[cpu_s(*job) for job in jobs.values()] for _ in range(7)], axis=0)
    rows = [[name, s, s / took_s[0]] for name, s in zip(jobs, took_s, strict=True)]
    return Table("The median of seven runs", ["Job", "CPU s", "Times the first"], rows)


def speed(folder: Path) -> None:
    simulate_study(folder, ["watch"], people=5, minutes=4)
    scoring(folder).print()
    features(read_wrist([folder / "watch/p01/severe"]).motion_g.values).print()


def bar_crawl(source: Path, study: Path) -> None:
    """The iPhones' nights as a study: one phase a person, and transdermal alcohol for breath."""
    phones = pl.read_csv(source / "phone_types.csv")
    people = phones.filter(pl.col("phonetype") == "iPhone")["pid"].to_list()
    motion = pl.read_csv(source / "accel_decimated.csv.gz").filter(pl.col("time") > 0)
    phases, breath = [], []
    for person in people:
        own = (
            motion.filter(pl.col("pid") == person).drop("pid").rename({a: f"{a}_g" for a in "xyz"})
        )
        (study / "watch" / person).mkdir(parents=True)
        own.write_csv(study / "watch" / person / "motion.csv")
        phases.append((person, "night", own["time"].min() // 1000, own["time"].max() // 1000 + 1))
        readings = pl.read_csv(source / "clean_tac" / f"{person}_clean_TAC.csv").iter_rows()
        breath += [(person, time_s, max(0.0, level)) for time_s, level in readings]
    for name, header, rows in (
        ("people", ["person", "arm"], [(person, "treatment") for person in people]),
        ("phases", ["person", "phase", "start", "end"], phases),
        ("breath", ["person", "time", "bac_g_dl"], breath),
    ):
        pl.DataFrame(rows, header, orient="row").write_csv(study / f"{name}.csv")
    question = ("watch", "evaluate", study, "--task", "above-limit", "--limit", 0.08)
    ethanose(*question)
    ethanose(*question, "--method", "cnn", "--epochs", 6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bar-crawl", type=Path, metavar="FOLDER")
    source = parser.parse_args().bar_crawl
    with tempfile.TemporaryDirectory() as scratch:
        if source:
            bar_crawl(source, Path(scratch))
        else:
            speed(Path(scratch))
