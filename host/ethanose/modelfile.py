"""A model on disk: one JSON file."""

import itertools
import os
from pathlib import Path

import msgspec

from ethanose import models
from ethanose.detection.model import FORMAT, Model
from ethanose.errors import EthanoseError
from ethanose.files import replacing

REFERENCE = Path(models.__file__).with_name("reference.json")
MOST_BYTES = 20_000_000  # a hundred times a large model
_CURE = "copy it again, or make one with train-ga"


class _Version(msgspec.Struct):
    ethanose_model: int


def load_model(path: Path | str | None = None) -> Model:
    """Read and check a model; by default the shipped one."""
    path = REFERENCE if path is None else Path(path)
    try:
        with path.open("rb") as file:
            return parse_model(file.read(MOST_BYTES + 1), str(path))
    except OSError as error:
        raise EthanoseError(f"{path}: cannot read the model ({error.strerror}); {_CURE}") from error


def parse_model(content: bytes, name: str) -> Model:
    """`name` says in a message where the content came from."""
    if len(content) > MOST_BYTES:
        raise EthanoseError(f"{name}: over {MOST_BYTES:,} bytes, so not a model; {_CURE}")
    try:
        text = content.decode("utf-8-sig")
        version = msgspec.json.decode(text, type=_Version).ethanose_model
        if version > FORMAT:
            raise EthanoseError(f"{name}: model format {version} is newer; upgrade Ethanose")
        return msgspec.json.decode(text, type=Model)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise EthanoseError(f"{name}: damaged, or not a model ({error}); {_CURE}") from error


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
    model = msgspec.structs.replace(model, ethanose_model=FORMAT)
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(model), indent=1) + b"\n")


def keep_earlier(path: Path) -> Path | None:
    """Copy the model at `path`, which is about to be replaced, and say where to."""
    if not path.is_file():
        return None
    names = (path.with_name(f"{path.stem}.earlier-{n}{path.suffix}") for n in itertools.count(1))
    content = path.read_bytes()
    kept = next(name for name in names if not name.exists() or name.read_bytes() == content)
    with replacing(kept) as draft:
        draft.write_bytes(content)
    return kept
