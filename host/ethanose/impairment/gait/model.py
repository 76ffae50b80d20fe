"""A trained gait model, and its file."""

from pathlib import Path

import msgspec

from ethanose.impairment.gait.differences import (
    devices_in,
)
from ethanose.impairment.models import stored
from ethanose.impairment.models.trees import Trees

_SOURCE = "gait"


class GaitModel(msgspec.Struct, frozen=True):
    method: str
    limit_ug_l: float
    names: list[str]
    trees: Trees
    sureness: float  # how far the trees were borne out on people they had not seen
    simulated: bool

    def __post_init__(self) -> None:
        if len(self.names) != self.trees.n_features or not devices_in(self.names):
            raise ValueError("its features and its trees do not match")

    @staticmethod
    def load(path: Path) -> "GaitModel":
        return stored.load_model(path, _SOURCE, GaitModel)[0]

    def save(self, path: Path) -> None:
        stored.save_model(path, _SOURCE, self, {})
