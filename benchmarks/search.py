"""The subset scorer and the genetic search, beside scikit-learn and sklearn-genetic-opt.

    python benchmarks/search.py           about two minutes
    python benchmarks/search.py --avx2    the same, compiled without AVX-512, as on most laptops
    python benchmarks/search.py --scorer  only the scorer, at the paper's 1,152 rows on one core
    python benchmarks/search.py --full    the paper's 1,000 searches of 200 generations

Each table has the paper's eight statistics of seven sensors, standardised. "cabin" is simulated
drives, nearly separable; "noisy" is the same with a tenth of the labels flipped; "home" is real
recordings from ../shared, when they are there, with a window starting at every sample. Subsets are
five random columns, none cached. Work on one core is timed in CPU seconds, and work on several by
the wall clock. Compilation is left out.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ethanose import subset_scores
from ethanose.progress import progress
from ethanose.recordings.dataset import read_dataset
from ethanose.simulation import record, varied_drives
from ethanose.training.search.genetic import search
from ethanose.training.search.selection import Settings, select_features

HOME = Path(__file__).parents[2] / "shared/data/gas/home"
PAPER_ROWS, SENSORS, WINDOW = 1152, 7, 10
PAPER_SPLITS = StratifiedShuffleSplit(3, test_size=0.3, random_state=0)
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
RNG = np.random.default_rng(2018)


def windows(recordings, step):
    """Statistics and labels of the windows that have no empty sample."""
    cut = [
        (sliding_window_view(each.samples.values[:, :SENSORS], WINDOW, axis=0), each.alcohol)
        for each in recordings
        if len(each.samples) >= WINDOW
    ]
    w = np.concatenate([values[::step] for values, _ in cut])
    y = np.concatenate([labels[WINDOW - 1 :: step] for _, labels in cut])
    shaped = np.ptp(w, axis=2).min(axis=1) > 0
    w, y = w[shaped], y[shaped]
    moments = np.mean, np.var, stats.skew, stats.kurtosis, np.std, np.max, np.min, np.ptp
    return np.hstack([moment(w, axis=2) for moment in moments]), y


@cache
def source(name):
    if name == "home":
        return windows(read_dataset(HOME), step=1)
    X, y = windows([record(drive) for drive in varied_drives(16, car=5001)], step=WINDOW)
    return X, y ^ (RNG.random(len(y)) < 0.1) if name == "noisy" else y


def table(name, rows):
    """A fresh sample of rows, so nothing about it is cached."""
    X, y = source(name)
    chosen = RNG.choice(len(y), rows, replace=False)
    return StandardScaler().fit_transform(X[chosen]), y[chosen]


def timed(work: Callable, *arguments, **options):
    one_core = options.get("jobs", options.get("n_jobs", 1)) == 1
    clock = time.process_time if one_core else time.perf_counter
    start = clock()
    result = work(*arguments, **options)
    return clock() - start, result


def sklearn_score(X, y, columns, cv):
    return cross_val_score(SVC(gamma="auto"), X[:, columns], y, cv=cv).mean()


def sklearn_scores(X, y, subsets, jobs):
    return Parallel(jobs)(delayed(sklearn_score)(X, y, columns, 3) for columns in subsets)


def scorer_row(name, rows, jobs):
    X, y = table(name, rows)
    count = 240_000 // rows * jobs
    subsets = [RNG.choice(X.shape[1], 5, replace=False) for _ in range(count)]
    ours_s, ours = timed(subset_scores, X, y, subsets, 3, n_jobs=jobs)
    theirs_s, theirs = timed(sklearn_scores, X, y, subsets, jobs=jobs)
    print(
        f"{name:6}{rows:6}{jobs:6}{count:8}{ours_s / count * 1e3:13.3f}"
        f"{theirs_s / count * 1e3:17.1f}{theirs_s / ours_s:9.0f}x"
        f"{np.abs(ours - theirs).max():13.4f}{ours.mean():10.3f}",
        flush=True,
    )


def scorer_table(names, sizes):
    X, y = table("cabin", 100)
    subset_scores(X, y, [[0]], 3)
    sklearn_scores(X, y, [[0]] * 100, max(jobs for _, jobs in sizes))  # starts the peer's workers
    print(
        "table   rows cores subsets  ethanose ms  scikit-learn ms  speed-up  largest gap  accuracy"
    )
    for name in names:
        for rows, jobs in sizes:
            scorer_row(name, rows, jobs)


def search_table(name):
    """One search of 30 generations of 20 subsets, on one core, by each tool."""
    X, y = table(name, PAPER_ROWS)
    settings = Settings(searches=1, generations=30)
    seconds, ours = timed(select_features, X, y, PAPER_SPLITS, settings, seed=0, jobs=1)
    results = [("ethanose, with its stepwise pass", seconds, ours.best_fitness[0, -1])]

    score = cache(lambda columns: sklearn_score(X, y, columns, PAPER_SPLITS))
    seconds, found = timed(search, lambda many: list(map(score, many)), X.shape[1], settings, "0/0")
    results.append(("DEAP, scikit-learn and a cache", seconds, found.best_fitness[-1]))

    if find_spec("sklearn_genetic"):
        from sklearn_genetic import GAFeatureSelectionCV

        # It breeds twice its population in each generation, so 10 makes the same 20.
        peer = GAFeatureSelectionCV(
            SVC(gamma="auto"),
            cv=PAPER_SPLITS,
            population_size=settings.population // 2,
            generations=settings.generations,
            max_features=settings.genes,
            verbose=False,
        )
        seconds, _ = timed(peer.fit, X, y)
        fitness = sklearn_score(X, y, peer.support_, PAPER_SPLITS)
        results.append((f"sklearn-genetic-opt ({peer.support_.sum()} columns)", seconds, fitness))
    else:
        print("\nsklearn-genetic-opt is not installed, so it is left out")

    print(f"\n{'one search on ' + name:36}  seconds  against ours  best fitness")
    for tool, seconds, fitness in results:
        print(f"{tool:36}{seconds:9.2f}{seconds / results[0][1]:13.0f}x{fitness:14.4f}")


def paper_search(name, searches):
    X, y = table(name, PAPER_ROWS)
    settings = Settings(searches=searches)
    with progress(f"Searching {name}", searches) as advance:
        seconds, _ = timed(
            select_features, X, y, PAPER_SPLITS, settings, seed=0, jobs=-1, on_search=advance
        )
    line = f"{name}: {searches} searches of 200 generations on {cpu_count()} cores: {seconds:.1f} s"
    if searches < Settings.searches:
        line += f"; 1,000 at that rate: {seconds * Settings.searches / searches / 60:.1f} min"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--full", nargs="?", const="cabin", choices=["cabin", "noisy", "home"])
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--scorer", action="store_true")
    options = parser.parse_args()
    if options.avx2:  # numba reads its target once, on import
        with tempfile.TemporaryDirectory() as compiled:
            words = [sys.executable, *(word for word in sys.argv if word != "--avx2")]
            subprocess.run(words, env=os.environ | AVX2 | {"NUMBA_CACHE_DIR": compiled}, check=True)
        return
    if options.full:
        paper_search(options.full, Settings.searches)
        return
    names = ["cabin", "noisy"] + ["home"] * HOME.is_dir()
    if options.scorer:
        scorer_table(names, [(PAPER_ROWS, 1)])
        return
    scorer_table(names, [(300, 1), (PAPER_ROWS, 1), (3000, 1), (PAPER_ROWS, cpu_count())])
    search_table(names[-1])
    print()
    for name in names:
        paper_search(name, 10)


if __name__ == "__main__":
    main()
