"""A model on disk: one JSON file."""

import os
from pathlib import Path

import msgspec

from ethanose import models
from ethanose.detection.model import FORMAT, Model
from ethanose.errors import EthanoseError
from ethanose.files import replacing

REFERENCE = Path(models.__file__).with_name("reference.json")
MOST_BYTES = 20_000_000  # a hundred times a large model


class _Version(msgspec.Struct):
    ethanose_model: int


def load_model(path: Path | str | None = None) -> Model:
    """Read and check a model; by default the shipped one, trained on simulated drives."""
    path = REFERENCE if path is None else Path(path)
    cure = "copy it again, or make one with train-ga"
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise EthanoseError(f"{path}: over {MOST_BYTES:,} bytes, so not a model; {cure}")
        text = content.decode("utf-8-sig")
        version = msgspec.json.decode(text, type=_Version).ethanose_model
        if version > FORMAT:
            raise EthanoseError(f"{path}: model format {version} is newer; upgrade Ethanose")
        return msgspec.json.decode(text, type=Model)
    except OSError as error:
        raise EthanoseError(f"{path}: cannot read the model ({error.strerror}); {cure}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise EthanoseError(f"{path}: damaged, or not a model ({error}); {cure}") from error


def check_destination(path: Path) -> None:
    """Refuse, before any work is done, a path that cannot take a model or holds something else."""
    if path.is_dir():
        raise EthanoseError(f"{path}: is a folder; name a file, such as {path / 'model.json'}")
    if path.is_file() and path.suffix.lower() != ".json":
        with path.open("rb") as file:
            if file.read(100).lstrip()[:1] not in b"{":
                raise EthanoseError(f"{path}: is not a model, so it is kept; choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise EthanoseError(f"{path}: its folder cannot be written; choose another")


def save_model(path: Path, model: Model) -> None:
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(model), indent=1) + b"\n")
