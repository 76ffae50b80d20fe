"""The cabin paper's forward selection and backward elimination (its section 2.4)."""

from collections.abc import Sequence
from typing import NamedTuple

from ethanose.training.search.genetic import Score

_ROUNDING = 1e-12  # equal accuracies, summed over folds in another order, differ by less


class Step(NamedTuple):
    """The accuracy with `column` added (forward) or removed (backward), and whether it stays."""

    column: int
    accuracy: float
    kept: bool


def forward_selection(score: Score, ranking: Sequence[int], limit: int | None) -> list[Step]:
    """Go down the ranking, keeping each column that raises the accuracy, up to `limit`."""
    steps, chosen, best = [], list[int](), -1.0
    for column in ranking:
        accuracy = _accuracy(score, [*chosen, column])
        steps.append(Step(column, accuracy, accuracy > best + _ROUNDING))
        if steps[-1].kept:
            chosen.append(column)
            best = accuracy
        if len(chosen) == limit:
            break
    return steps


def backward_elimination(score: Score, columns: Sequence[int]) -> list[Step]:
    """From the last column to the first, drop each whose removal costs nothing. One stays."""
    steps, chosen, best = [], list(columns), _accuracy(score, columns)
    for column in reversed(columns):
        if len(chosen) == 1:
            break
        others = [other for other in chosen if other != column]
        accuracy = _accuracy(score, others)
        steps.append(Step(column, accuracy, accuracy < best - _ROUNDING))
        if not steps[-1].kept:
            chosen, best = others, accuracy
    return steps


def _accuracy(score: Score, columns: Sequence[int]) -> float:
    return score([tuple(sorted(columns))])[0]
