"""Trains and runs a PyTorch network, on a GPU where there is one.

A network is called with one tensor for each input, and returns (batch, outputs): one logit for a
binary task, one number for a regression, or a logit for each class.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import nn

from ethanose.errors import EthanoseError
from ethanose.impairment.study.tasks import Task

VALIDATION_SHARE = 0.2  # the smartwatch paper sets aside 10 of its 53 training people
BAC_SCALE_G_DL = 0.05  # a regression learns in this unit, so that its outputs are of order 1
_PREDICT_BATCH = 64


@dataclass(frozen=True)
class Schedule:
    """At most `epochs`; training stops after `patience` of them bring no better validation."""

    epochs: int = 50
    patience: int = 8
    batch: int = 32
    learning_rate: float = 1e-3


def device() -> torch.device:
    gpu = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    return gpu or torch.device("cpu")


def train_network(
    build: Callable[[], nn.Module],
    inputs: Sequence[np.ndarray],
    target: np.ndarray,
    people: np.ndarray,
    task: Task,
    schedule: Schedule,
    seed: int = 0,
    prepare: Callable[[nn.Module, np.ndarray], None] | None = None,
    advance: Callable[[], None] | None = None,
) -> nn.Module:
    """Fit with AdamW and return the epoch that did best on a fifth of the people, set aside.

    `prepare(network, rows)` may fit input scaling on the rows left to learn from.
    `advance()` is called after each epoch.
    """
    rng = np.random.default_rng(seed)
    strata = task.is_above(target) if task.kind == "regression" else target
    aside = _validation_rows(people, strata, rng)
    learning = np.flatnonzero(~aside)
    checking = [values[aside] for values in inputs]
    torch.manual_seed(seed)
    network = build()
    if prepare:
        prepare(network, learning)
    network.to(device())
    loss = _loss(task, target[learning])
    optimiser = torch.optim.AdamW(network.parameters(), lr=schedule.learning_rate)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimiser, factor=0.5, patience=schedule.patience // 2
    )
    best, best_epoch, best_weights = (-np.inf, -np.inf), 0, None
    for epoch in range(schedule.epochs):
        network.train()
        # Batches of near-equal size: a last batch of one would upset batch normalisation.
        for rows in np.array_split(rng.permutation(learning), -(-len(learning) // schedule.batch)):
            optimiser.zero_grad()
            loss(network(*_batch(inputs, rows)), target[rows]).backward()
            optimiser.step()
        outputs = _outputs(network, checking)
        if not outputs.isfinite().all():
            raise EthanoseError("the network diverged; look for absurd values in the recordings")
        error = loss(outputs, target[aside]).item()
        # AUROC reaches 1 long before the probabilities mean much, so the loss breaks ties.
        merit = (_auroc(task, target[aside], _scores(outputs, task)), -error)
        if merit > best:
            best, best_epoch, best_weights = merit, epoch, copy.deepcopy(network.state_dict())
        plateau.step(error)
        if advance:
            advance()
        if epoch - best_epoch >= schedule.patience:
            break
    network.load_state_dict(best_weights or {})
    return network.eval()


def predict(network: nn.Module, inputs: Sequence[np.ndarray], task: Task) -> np.ndarray:
    """A probability or g/dL for each row; for classes, a row of probabilities."""
    return _scores(_outputs(network.to(device()), inputs), task)


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    """The arrays for `stored.save_model`."""
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def restore(network: nn.Module, arrays: Mapping[str, np.ndarray]) -> nn.Module:
    """Put saved weights into a newly built network."""
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise EthanoseError("the model's weights do not fit its network; train it again") from error
    return network.eval()


def _validation_rows(
    people: np.ndarray, strata: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Whole people, dealt evenly from those with many kinds of label and those with few."""
    names = rng.permutation(np.unique(people))
    if len(names) < 2:
        raise EthanoseError("a network needs two people or more: one to learn from, one to check")
    ranked = sorted(names, key=lambda name: -len(np.unique(strata[people == name])))
    count = max(1, round(VALIDATION_SHARE * len(names)))
    return np.isin(people, [ranked[i * len(names) // count] for i in range(count)])


def _loss(task: Task, target: np.ndarray) -> Callable[[torch.Tensor, np.ndarray], torch.Tensor]:
    if task.kind == "regression":
        return lambda out, y: nn.functional.smooth_l1_loss(out[:, 0], _tensor(y / BAC_SCALE_G_DL))
    counts = np.maximum(np.bincount(target, minlength=2), 1)
    if task.kind == "binary":
        rarity = _tensor(counts[:1] / counts[1])
        return lambda out, y: nn.functional.binary_cross_entropy_with_logits(
            out[:, 0], _tensor(y), pos_weight=rarity
        )
    return lambda out, y: nn.functional.cross_entropy(out, _tensor(y).long())


def _auroc(task: Task, target: np.ndarray, scores: np.ndarray) -> float:
    """0 where it is undefined, which leaves the choice of epoch to the loss."""
    present = np.unique(target)
    if task.kind == "regression" or len(present) < 2:
        return 0.0
    if task.kind == "binary":
        return roc_auc_score(target, scores)
    return float(np.mean([roc_auc_score(target == k, scores[:, k]) for k in present]))


def _outputs(network: nn.Module, inputs: Sequence[np.ndarray]) -> torch.Tensor:
    network.eval()
    with torch.no_grad():
        starts = range(0, len(inputs[0]), _PREDICT_BATCH)
        return torch.cat([network(*_batch(inputs, slice(i, i + _PREDICT_BATCH))) for i in starts])


def _scores(outputs: torch.Tensor, task: Task) -> np.ndarray:
    outputs = outputs.cpu().double()
    if task.kind == "regression":
        return (outputs[:, 0] * BAC_SCALE_G_DL).clamp(min=0).numpy()
    return (outputs[:, 0].sigmoid() if task.kind == "binary" else outputs.softmax(1)).numpy()


def _batch(inputs: Sequence[np.ndarray], rows: np.ndarray | slice) -> list[torch.Tensor]:
    return [_tensor(values[rows]) for values in inputs]


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device())
