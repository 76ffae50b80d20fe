"""The models that the owner has sent, on the unit's disk."""

import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from ethanose.detection import Model
from ethanose.errors import EthanoseError
from ethanose.files import replacing
from ethanose.modelfile import load_model

FOLDER = "sent-models"
KEPT = 4  # the one in use, and those to roll back to


class _Index(msgspec.Struct):
    ids: tuple[str, ...]  # the last is in use
    in_place_of: int | None  # the settings' classifier at the time; None for the shipped one


class SentModels:
    """They take the place of the settings' model, until the owner puts another classifier there.

    Calibrating that model, or upgrading the shipped one, is not putting another there.
    """

    def __init__(self, state_dir: Path, configured: Model | None) -> None:
        self._folder = state_dir / FOLDER
        self._in_place_of: int | None = None
        if configured:
            # The threshold is left out, because `calibrate` moves it.
            deciding = configured.svm, configured.policy
            self._in_place_of = zlib.crc32(msgspec.json.encode(deciding))

    def ids(self) -> tuple[str, ...]:
        """Oldest first. The last is the one to use."""
        path = self._folder / "index.json"
        try:
            index = msgspec.json.decode(path.read_bytes(), type=_Index)
        except (FileNotFoundError, NotADirectoryError):
            return ()
        except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise EthanoseError(f"{path}: cannot be read ({error}); send the model again") from None
        return index.ids if index.in_place_of == self._in_place_of else ()

    def load(self, model_id: str) -> Model:
        return load_model(self._path(model_id))

    def store(self, model_id: str, content: bytes) -> None:
        """It is not used until `record` names it."""
        with replacing(self._path(model_id)) as draft:
            draft.write_bytes(content)

    def record(self, ids: tuple[str, ...]) -> None:
        """Make the last of `ids` the model to use, and delete any that it does not list."""
        with replacing(self._folder / "index.json") as draft:
            draft.write_bytes(msgspec.json.encode(_Index(ids, self._in_place_of)))
        for path in set(self._folder.glob("model-*.json")) - set(map(self._path, ids)):
            with suppress(OSError):
                path.unlink()

    def _path(self, model_id: str) -> Path:
        return self._folder / f"model-{model_id}.json"
