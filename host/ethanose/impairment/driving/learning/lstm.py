"""An LSTM that reads the signals themselves. A section's risk is the mean of its windows'."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from ethanose.impairment.driving.indicators.road_section import RoadSection
from ethanose.impairment.models.network import Network
from ethanose.impairment.study.tasks import EARLY_WARNING

# The paper gives its 100 epochs, but no sizes. These are small, because a study is small.
WINDOW_STEPS = 40
HIDDEN = 16
EPOCHS = 100


class _Lstm(nn.Module):
    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, channels: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))
        self.lstm = nn.LSTM(channels, HIDDEN, batch_first=True)
        self.head = nn.Linear(HIDDEN, outputs)

    def fit_scaling(self, windows: np.ndarray) -> None:
        steps = torch.from_numpy(windows).flatten(end_dim=1)
        self.centre = steps.nanmean(dim=0).nan_to_num()
        spread = (steps - self.centre).abs().nanmean(dim=0)
        self.spread = torch.where(spread > 1e-6, spread, 1.0)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        """Give a logit for each of the (windows, steps, channels), which may hold NaN."""
        # Without asinh, the steering at one junction would dwarf a whole road's corrections.
        scaled = ((windows - self.centre) / self.spread).nan_to_num().asinh()
        return self.head(self.lstm(scaled)[0].mean(dim=1))


def train(
    inputs: list[str], sections: np.ndarray, y: np.ndarray, people: np.ndarray, seed: int
) -> dict[str, list[Any]]:
    """Return the weights as nested lists."""
    torch.set_num_threads(1)  # more threads only wait for each other, and change the last digits
    windows, owner = _windows(inputs, sections)
    network = _network(inputs, seed).fit(windows, y[owner], people[owner])
    return {name: array.tolist() for name, array in network.arrays_.items()}


def risks(
    weights: dict[str, Any], inputs: list[str], sections: Iterable[RoadSection]
) -> np.ndarray:
    network, (windows, owner) = _network(inputs), _windows(inputs, sections)
    network.arrays_ = weights
    return np.bincount(owner, network.scores(windows)) / np.bincount(owner)


def _network(inputs: list[str], seed: int = 0) -> Network:
    build = partial(_Lstm, len(inputs))
    return Network(build, EARLY_WARNING, seed, EPOCHS, patience=10, batch=64, learning_rate=0.03)


def _windows(inputs: list[str], sections: Iterable[RoadSection]) -> tuple[np.ndarray, np.ndarray]:
    """Return the windows, without mostly empty ones, and the section that each came from."""
    parts = []
    for section in sections:
        channels = section.channels()
        unknown = np.full_like(next(iter(channels.values())), np.nan)
        steps = np.column_stack([channels.get(name, unknown) for name in inputs])
        whole = steps[: len(steps) // WINDOW_STEPS * WINDOW_STEPS]
        windows = whole.reshape(-1, WINDOW_STEPS, len(inputs))
        known = np.isfinite(windows).mean(axis=(1, 2))
        parts.append(windows[known >= 0.75 * known.max()])
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])
