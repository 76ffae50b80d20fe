"""Choosing features: many genetic searches, a frequency ranking, then stepwise refinement."""

import hashlib
import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray

from ethanose import __version__
from ethanose.training.search.checkpoint import Checkpoint
from ethanose.training.search.genetic import Search, Settings, search
from ethanose.training.search.scorer import Scorer
from ethanose.training.search.stepwise import Step, backward_elimination, forward_selection

__all__ = ["Selection", "Settings", "select_features"]


@dataclass(frozen=True)
class Selection:
    """The chosen columns and the evidence for them."""

    columns: list[int]  # most frequent first
    accuracy: float  # optimistic, as it is measured on the folds that chose the columns
    frequencies: NDArray[np.int_]  # (columns,) appearances in the searches' best subsets
    ranking: list[int]  # every column, most frequent first
    rank_history: NDArray[np.int_]  # (searches, columns) rank after each search; 1 is the top
    best_fitness: NDArray[np.float64]  # (searches, generations); a finished search holds its last
    mean_fitness: NDArray[np.float64]  # the same for the population's mean
    forward: list[Step]
    backward: list[Step]
    stable: bool  # the searches ended because the ranking held

    @property
    def searches(self) -> int:
        return len(self.rank_history)

    @property
    def chance_frequency(self) -> float:
        return float(self.frequencies.mean())


def select_features(
    X: ArrayLike,
    y: ArrayLike,
    cv: Any,
    settings: Settings,
    *,
    seed: int,
    jobs: int | None,
    groups: ArrayLike | None = None,
    checkpoint: Path | None = None,
    on_search: Callable[[], object] | None = None,
) -> Selection:
    """Choose columns of X, shape (rows, columns) and already standardised, that predict y.

    The result depends on `seed` but not on `jobs` or on interruptions. Finished searches are kept
    in `checkpoint`, which several calls may share in turn; the caller deletes it when all is done.
    `on_search` is called after each search, resumed ones included.
    """
    scorer = Scorer(X, y, cv, groups)
    tally = _Tally(scorer.n_columns, settings)
    saved = Checkpoint(checkpoint, _key(scorer, settings, seed))
    try:
        with closing(_searches(scorer, settings, seed, jobs, saved)) as searches:
            for finished in searches:
                tally.add(finished)
                if on_search:
                    on_search()
                if tally.stable:
                    break
    finally:
        saved.save()

    seen = [column for column in tally.ranking if tally.frequencies[column]]
    forward = forward_selection(scorer, seen, settings.max_features)
    added = [step.column for step in forward if step.kept]
    backward = backward_elimination(scorer, added)
    dropped = {step.column for step in backward if not step.kept}
    columns = [column for column in added if column not in dropped]
    return Selection(
        columns=columns,
        accuracy=scorer([scorer.subset(columns)])[0],
        frequencies=tally.frequencies,
        ranking=tally.ranking,
        rank_history=np.array(tally.rank_history),
        best_fitness=_to_equal_length([each.best_fitness for each in tally.searches]),
        mean_fitness=_to_equal_length([each.mean_fitness for each in tally.searches]),
        forward=forward,
        backward=backward,
        stable=tally.stable,
    )


class _Tally:
    """The frequency ranking as searches come in."""

    def __init__(self, n_columns: int, settings: Settings):
        self._settings = settings
        self._fitness = np.zeros(n_columns)
        self._held = 0
        self.frequencies = np.zeros(n_columns, int)
        self.ranking: list[int] = []
        self.rank_history: list[NDArray[np.int_]] = []
        self.searches: list[Search] = []

    def add(self, finished: Search) -> None:
        top = self._settings.genes
        leaders = set(self.ranking[:top])
        np.add.at(self.frequencies, list(finished.columns), 1)
        np.add.at(self._fitness, list(finished.columns), finished.best_fitness[-1])
        # Of two equally frequent columns, the one from fitter subsets ranks higher.
        order = np.lexsort((-self._fitness, -self.frequencies))
        self.ranking = order.tolist()
        self.rank_history.append(order.argsort() + 1)
        self.searches.append(finished)
        self._held = self._held + 1 if set(self.ranking[:top]) == leaders else 0

    @property
    def stable(self) -> bool:
        return self._held == self._settings.patience


def _searches(
    scorer: Scorer, settings: Settings, seed: int, jobs: int | None, saved: Checkpoint
) -> Generator[Search, None, None]:
    """Yield the searches in the order of their numbers, whichever finishes first."""
    yield from saved.searches[: settings.searches]
    results = Parallel(jobs, prefer="threads", return_as="generator", batch_size=1)(
        delayed(search)(scorer, scorer.n_columns, settings, f"{seed}/{number}")
        for number in range(len(saved.searches), settings.searches)
    )
    try:
        for finished in results:
            saved.add(finished)
            yield finished
    finally:
        # joblib warns of the searches that were started and are no longer wanted.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results.close()


def _key(scorer: Scorer, settings: Settings, seed: int) -> str:
    """Hash all that one search depends on. The number of searches is not part of that."""
    each_search = replace(settings, searches=1, patience=None, max_features=None)
    return hashlib.sha256(
        f"{__version__} {scorer.digest} {each_search} {seed}".encode()
    ).hexdigest()


def _to_equal_length(curves: list[list[float]]) -> NDArray[np.float64]:
    longest = max(map(len, curves))
    return np.array([curve + curve[-1:] * (longest - len(curve)) for curve in curves])
