"""The genetic feature selection as a scikit-learn selector."""

from contextlib import nullcontext
from dataclasses import fields
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ethanose.progress import progress
from ethanose.training.search.selection import Settings, select_features


class GeneticSelector(SelectorMixin, BaseEstimator):
    """Chooses the columns with which an RBF SVM (C = 1, on standardised columns) does best.

    Many short genetic searches rank the columns by how often they appear in a best subset.
    Forward selection down that ranking, then backward elimination, give the final choice.

    Parameters
    ----------
    max_features : int or None
        The most columns to choose.
    cv : int, splitter or list of (train, test)
        A number gives stratified folds, which hold out whole groups if `fit` is given any.
    searches, generations, population, genes : int
        The most searches; in each, the most generations of `population` subsets of `genes` columns.
    goal : float or None
        A search ends at this accuracy, after at least 10 generations.
    patience : int or None
        The searches end once the top `genes` columns have held for so many.
    random_state : int, RandomState or None
        The same number gives the same choice at any `n_jobs`.
    n_jobs : int or None
        Searches at once, on threads; -1 is every core.
    checkpoint : path or None
        Finished searches are kept here, and a fit with the same `random_state` number resumes them.
    verbose : bool
        Show a progress bar, on a terminal.

    Attributes
    ----------
    support_ : bool array of shape (n_features_in_,)
    frequencies_ : int array of shape (n_features_in_,)
        Appearances in the searches' best subsets.
    ranking_ : int array of shape (n_features_in_,)
        Each column's rank by frequency; 1 is the top.
    selection_ : Selection
        The history: ranks by search, fitness by generation, and the stepwise accuracies.
    """

    def __init__(
        self,
        *,
        max_features: int | None = None,
        cv: Any = 3,
        searches: int = 200,
        generations: int = 30,
        population: int = Settings.population,
        genes: int = Settings.genes,
        goal: float | None = None,
        patience: int | None = 20,
        random_state: Any = None,
        n_jobs: int | None = -1,
        checkpoint: str | Path | None = None,
        verbose: bool = True,
    ):
        self.max_features = max_features
        self.cv = cv
        self.searches = searches
        self.generations = generations
        self.population = population
        self.genes = genes
        self.goal = goal
        self.patience = patience
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.checkpoint = checkpoint
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """X has shape (rows, columns); y and `groups` have shape (rows,)."""
        settings = Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})
        X, y = validate_data(self, X, y, dtype=np.float64)
        grouped = groups is not None and isinstance(self.cv, Integral)
        bar = progress("Searching", self.searches) if self.verbose else nullcontext()
        with bar as advance:
            self.selection_ = select_features(
                StandardScaler().fit_transform(X),
                y,
                StratifiedGroupKFold(self.cv) if grouped else self.cv,
                settings,
                seed=check_random_state(self.random_state).randint(2**31 - 1),
                jobs=self.n_jobs,
                groups=groups,
                checkpoint=Path(self.checkpoint) if self.checkpoint else None,
                on_search=advance,
            )
        self.support_ = np.isin(np.arange(self.n_features_in_), self.selection_.columns)
        self.frequencies_ = self.selection_.frequencies
        self.ranking_ = self.selection_.rank_history[-1]
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
