"""A scikit-learn estimator that trains a PyTorch network, on a GPU where there is one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import nn

from ethanose.errors import EthanoseError
from ethanose.impairment.models.learner import Learner
from ethanose.impairment.study import Task
from ethanose.progress import track

VALIDATION_SHARE = 0.2  # the smartwatch paper sets aside 10 of its 53 training people
BAC_SCALE_G_DL = 0.05  # a regression learns in this unit, so that its outputs are near 1
_PREDICT_BATCH = 64
_DEVICE = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else "cpu"


@dataclass(eq=False, repr=False)
class Network(Learner):
    """`build(outputs)` makes a module that gives so many logits, or one estimate, for each row.

    The module's `fit_scaling(rows)` is first shown the rows that it will learn from. Training
    stops after `epochs`, or after `patience` of them bring no gain on the people set aside.
    """

    build: Callable[[int], Any]
    task: Task
    seed: int = 0
    epochs: int = 50
    patience: int = 8
    batch: int = 32
    learning_rate: float = 1e-3

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Self:
        """Train with AdamW, and keep the weights that did best on a fifth of the people."""
        rng = np.random.default_rng(self.seed)
        labels = self.task.is_above(y) if self.task.kind == "regression" else y
        aside = _validation_rows(groups, labels, rng)
        learning, checking = np.flatnonzero(~aside), X[aside]
        torch.manual_seed(self.seed)
        self.outputs_ = int(y.max()) + 1 if self.task.kind == "classes" else 1
        module = self.build(self.outputs_)
        module.fit_scaling(X[learning])
        loss = _loss(self.task, y[learning])
        optimiser = torch.optim.AdamW(module.to(_DEVICE).parameters(), lr=self.learning_rate)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
            optimiser, factor=0.5, patience=self.patience // 2
        )
        best, best_epoch = (-np.inf, -np.inf), 0
        for epoch in track(range(self.epochs), "Epochs, at most"):
            module.train()
            # The batches are of near-equal size, as a batch of one would upset batch normalisation.
            for rows in np.array_split(rng.permutation(learning), -(-len(learning) // self.batch)):
                optimiser.zero_grad()
                loss(module(_tensor(X[rows])), y[rows]).backward()
                optimiser.step()
            outputs = _outputs(module, checking)
            if not outputs.isfinite().all():
                raise EthanoseError("the network diverged; look for absurd values in recordings")
            error = loss(outputs, y[aside]).item()
            # AUROC reaches 1 long before the probabilities mean much, so the loss breaks ties.
            merit = (_auroc(self.task, y[aside], _scores(outputs, self.task)), -error)
            if merit > best:
                best, best_epoch = merit, epoch
                self.arrays_ = {n: w.cpu().numpy().copy() for n, w in module.state_dict().items()}
            plateau.step(error)
            if epoch - best_epoch >= self.patience:
                break
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        module = self.build(getattr(self, "outputs_", 1))  # a saved network has one output
        try:
            module.load_state_dict({name: torch.tensor(w) for name, w in self.arrays_.items()})
        except RuntimeError as error:
            raise EthanoseError("the model's weights do not fit it; train it again") from error
        return _scores(_outputs(module.to(_DEVICE), X), self.task)


def _validation_rows(
    people: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Choose whole people to set aside, evenly among those with many kinds of label and few."""
    names = rng.permutation(np.unique(people))
    if len(names) < 2:
        raise EthanoseError("a network needs two people or more: one to learn from, one to check")
    ranked = sorted(names, key=lambda name: -len(np.unique(labels[people == name])))
    count = max(1, round(VALIDATION_SHARE * len(names)))
    return np.isin(people, [ranked[i * len(names) // count] for i in range(count)])


def _loss(task: Task, target: np.ndarray) -> Callable[[torch.Tensor, np.ndarray], torch.Tensor]:
    if task.kind == "regression":
        return lambda out, y: nn.functional.smooth_l1_loss(out[:, 0], _tensor(y / BAC_SCALE_G_DL))
    if task.kind == "classes":
        return lambda out, y: nn.functional.cross_entropy(out, _tensor(y).long())
    counts = np.maximum(np.bincount(target, minlength=2), 1)
    balanced = nn.BCEWithLogitsLoss(pos_weight=_tensor(counts[:1] / counts[1]))
    return lambda out, y: balanced(out[:, 0], _tensor(y))


def _auroc(task: Task, target: np.ndarray, scores: np.ndarray) -> float:
    """Return 0 where the AUROC is not defined, which leaves the choice of epoch to the loss."""
    present = np.unique(target)
    if task.kind == "regression" or len(present) < 2:
        return 0.0
    if task.kind == "binary":
        return roc_auc_score(target, scores)
    return float(np.mean([roc_auc_score(target == k, scores[:, k]) for k in present]))


@torch.no_grad()
def _outputs(module: nn.Module, X: np.ndarray) -> torch.Tensor:
    starts = range(0, len(X), _PREDICT_BATCH)
    return torch.cat([module.eval()(_tensor(X[at : at + _PREDICT_BATCH])) for at in starts])


def _scores(outputs: torch.Tensor, task: Task) -> np.ndarray:
    outputs = outputs.cpu().double()
    if task.kind == "regression":
        return (outputs[:, 0] * BAC_SCALE_G_DL).clamp(min=0).numpy()
    return (outputs[:, 0].sigmoid() if task.kind == "binary" else outputs.softmax(1)).numpy()


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32, device=_DEVICE)
