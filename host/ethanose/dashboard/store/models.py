"""Storing the models that the owner has added, to be sent to units."""

import msgspec
from msgspec import Struct

from ethanose.dashboard.store.database import Database
from ethanose.detection import Model


class AddedModel(Struct, frozen=True):
    id: str
    added_s: float
    who: str
    sensors: tuple[str, ...]
    simulated: bool


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: Model, who: str, now_s: float) -> None:
        about = AddedModel(model.id, now_s, who, model.sensors, model.simulated)
        row = about.id, msgspec.json.encode(about), msgspec.json.encode(model)
        self._database.run("INSERT OR IGNORE INTO models VALUES (?, ?, ?)", *row)

    def newest(self) -> list[AddedModel]:
        rows = self._database.read("SELECT about FROM models ORDER BY rowid DESC")
        return [msgspec.json.decode(about, type=AddedModel) for (about,) in rows]

    def content(self, model_id: str) -> bytes | None:
        rows = self._database.read("SELECT payload FROM models WHERE id = ?", model_id)
        return rows[0][0] if rows else None

    def delete(self, model_id: str) -> None:
        self._database.run("DELETE FROM models WHERE id = ?", model_id)
