"""The paper's two-tower network: a stack of convolutions for each signal, then a shared head."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from ethanose.impairment.models.network import Network
from ethanose.impairment.study import Task
from ethanose.impairment.watch.recipe import Recipe

# Each tower's channels, kernel and stride. The paper gives the first two, but not how a block
# downsamples or how wide the head is. A stride costs a fifth of what pooling does, and with a
# stride of four the last block sees 20 s of motion.
_TOWERS = {"arousal": ((16, 32, 64), 5, 2), "motion": ((32, 64, 128, 128), 7, 4)}
_HEAD = 64
_DROPOUT = 0.3


class Tower(nn.Module):
    """Reads rows of one signal's samples. It keeps their scaling along with its weights."""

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
    def __init__(self, recipe: Recipe, outputs: int) -> None:
        super().__init__()
        self.samples = [recipe.samples(signal) for signal in recipe.signals]
        self.towers = nn.ModuleList(Tower(*_TOWERS[signal]) for signal in recipe.signals)
        width = sum(_TOWERS[signal][0][-1] for signal in recipe.signals)
        self.head = nn.Sequential(
            nn.Linear(width, _HEAD), nn.ReLU(), nn.Dropout(_DROPOUT), nn.Linear(_HEAD, outputs)
        )

    def fit_scaling(self, rows: np.ndarray) -> None:
        for n, samples in enumerate(np.split(rows, self.samples[:-1], axis=1)):
            self.get_buffer(f"towers.{n}.centre").fill_(samples.mean())
            self.get_buffer(f"towers.{n}.spread").fill_(samples.std())

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        each = zip(self.towers, rows.split(self.samples, dim=1), strict=True)
        return self.head(torch.cat([tower(samples) for tower, samples in each], dim=1))


def cnn(recipe: Recipe, task: Task) -> Network:
    return Network(partial(TwoTowers, recipe), task, recipe.seed, recipe.epochs)
