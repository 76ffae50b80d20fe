"""The paper's two-tower network: a stack of convolutions for each signal, then a shared head."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from ethanose.impairment.models import network
from ethanose.impairment.study.tasks import Task
from ethanose.impairment.watch.recipe import Recipe, Signal
from ethanose.progress import progress

STEPS_A_WINDOW = 12
# Channels and kernel are the paper's. It does not say how a block downsamples, or how wide the head
# is. A stride costs a fifth of what pooling does, and at four the last block sees 20 s of motion.
_TOWERS = {"arousal": ((16, 32, 64), 5, 2), "motion": ((32, 64, 128, 128), 7, 4)}
_HEAD = 64
_DROPOUT = 0.3


class Tower(nn.Module):
    """Takes (batch, samples) of any length. It keeps its input's scaling with its weights."""

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, channels: Sequence[int], kernel: int, downsample: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor(0.0))
        self.register_buffer("spread", torch.tensor(1.0))
        self.blocks = nn.Sequential()
        for before, after in pairwise((1, *channels)):
            self.blocks += nn.Sequential(
                nn.Conv1d(before, after, kernel, stride=downsample, padding=kernel // 2),
                nn.BatchNorm1d(after),
                nn.ReLU(),
            )

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        return self.blocks(((samples - self.centre) / self.spread)[:, None]).mean(dim=2)


class TwoTowers(nn.Module):
    def __init__(self, signals: Sequence[Signal], outputs: int) -> None:
        super().__init__()
        self.towers = nn.ModuleList(Tower(*_TOWERS[signal]) for signal in signals)
        width = sum(_TOWERS[signal][0][-1] for signal in signals)
        self.head = nn.Sequential(
            nn.Linear(width, _HEAD), nn.ReLU(), nn.Dropout(_DROPOUT), nn.Linear(_HEAD, outputs)
        )

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        embeddings = [tower(samples) for tower, samples in zip(self.towers, inputs, strict=True)]
        return self.head(torch.cat(embeddings, dim=1))


def is_covered(share: float) -> bool:
    return share >= 1 / 3


def encode(samples: np.ndarray) -> np.ndarray:
    """Gaps are bridged by straight lines, and the ends hold the nearest sample."""
    known = np.flatnonzero(np.isfinite(samples))
    return np.interp(np.arange(len(samples)), known, samples[known]).astype(np.float32)


def fit(
    inputs: Sequence[np.ndarray], target: np.ndarray, people: np.ndarray, task: Task, recipe: Recipe
) -> dict[str, np.ndarray]:
    def scale(towers: nn.Module, rows: np.ndarray) -> None:
        for n, samples in enumerate(inputs):
            towers.get_buffer(f"towers.{n}.centre").fill_(samples[rows].mean())
            towers.get_buffer(f"towers.{n}.spread").fill_(samples[rows].std())

    outputs = int(target.max()) + 1 if task.kind == "classes" else 1
    build, schedule = partial(TwoTowers, recipe.signals, outputs), network.Schedule(recipe.epochs)
    with progress("Epochs, at most", recipe.epochs) as advance:
        trained = network.train_network(
            build, inputs, target, people, task, schedule, recipe.seed, scale, advance
        )
    return network.weights_of(trained)


def predict(
    model: Mapping[str, np.ndarray], inputs: Sequence[np.ndarray], task: Task, recipe: Recipe
) -> np.ndarray:
    towers = TwoTowers(recipe.signals, len(model["head.3.bias"]))
    return network.predict(network.restore(towers, model), inputs, task)
