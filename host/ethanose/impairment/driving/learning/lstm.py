"""An LSTM that reads the signals themselves. A stretch's risk is the mean of its windows'."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from ethanose.impairment.driving.indicators.road_section import RoadSection
from ethanose.impairment.models import network
from ethanose.impairment.study.tasks import EARLY_WARNING

# The paper gives its 100 epochs and no sizes. These are small, since a study is.
WINDOW_STEPS = 40
HIDDEN = 16
SCHEDULE = network.Schedule(epochs=100, patience=10, batch=64, learning_rate=0.03)


class _Network(nn.Module):
    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))
        self.lstm = nn.LSTM(channels, HIDDEN, batch_first=True)
        self.head = nn.Linear(HIDDEN, 1)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        """(batch, steps, channels), NaN where unknown, to a logit each."""
        # asinh, or one junction's steering would dwarf a whole road's corrections.
        scaled = ((windows - self.centre) / self.spread).nan_to_num().asinh()
        return self.head(self.lstm(scaled)[0].mean(dim=1))


def train(
    inputs: list[str],
    stretches: Sequence[RoadSection],
    y: np.ndarray,
    people: np.ndarray,
    seed: int,
) -> dict[str, list[Any]]:
    """The weights, as nested lists."""
    torch.set_num_threads(1)  # more only wait on one another, and would change the last digits
    windows, owner = _windows(inputs, stretches)

    def scale(fresh: Any, rows: np.ndarray) -> None:
        steps = torch.from_numpy(windows[rows]).flatten(end_dim=1)
        fresh.centre = steps.nanmean(dim=0).nan_to_num()
        spread = (steps - fresh.centre).abs().nanmean(dim=0)
        fresh.spread = torch.where(spread > 1e-6, spread, 1.0)

    trained = network.train_network(
        lambda: _Network(len(inputs)),
        [windows],
        y[owner],
        people[owner],
        EARLY_WARNING,
        SCHEDULE,
        seed,
        prepare=scale,
    )
    return {name: array.tolist() for name, array in network.weights_of(trained).items()}


def risks(
    weights: dict[str, list[Any]], inputs: list[str], stretches: Sequence[RoadSection]
) -> np.ndarray:
    arrays = {name: np.array(values, dtype=np.float32) for name, values in weights.items()}
    windows, owner = _windows(inputs, stretches)
    each = network.predict(network.restore(_Network(len(inputs)), arrays), [windows], EARLY_WARNING)
    return np.bincount(owner, each) / np.bincount(owner)


def _windows(inputs: list[str], stretches: Sequence[RoadSection]) -> tuple[np.ndarray, np.ndarray]:
    """(windows, steps, channels), and each window's stretch. Mostly empty ones are left out."""
    parts = []
    for stretch in stretches:
        channels = stretch.channels()
        unknown = np.full_like(next(iter(channels.values())), np.nan)
        steps = np.column_stack([channels.get(name, unknown) for name in inputs])
        whole = steps[: len(steps) // WINDOW_STEPS * WINDOW_STEPS]
        windows = whole.reshape(-1, WINDOW_STEPS, len(inputs))
        known = np.isfinite(windows).mean(axis=(1, 2))
        parts.append(windows[known >= 0.75 * known.max()])
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])
