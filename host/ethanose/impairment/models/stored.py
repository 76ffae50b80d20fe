"""A model file: safetensors, with the settings as JSON in its header. Loading runs no code."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from ethanose.errors import EthanoseError
from ethanose.files import replacing

VERSION = 1
Details = TypeVar("Details", bound=msgspec.Struct)


class _Header(msgspec.Struct):
    version: int
    source: str = ""
    details: msgspec.Raw = msgspec.Raw(b"null")


def save_model(
    path: Path, source: str, details: msgspec.Struct, arrays: Mapping[str, np.ndarray]
) -> None:
    """Write the model that `ethanose <source> train` made."""
    header = _Header(VERSION, source, msgspec.Raw(msgspec.json.encode(details)))
    content = safetensors.numpy.save(
        {name: np.asarray(array, order="C") for name, array in arrays.items()},
        metadata={"ethanose": msgspec.json.encode(header).decode()},
    )
    with replacing(path) as draft:
        draft.write_bytes(content)


def load_model(
    path: Path, source: str, details: type[Details]
) -> tuple[Details, dict[str, np.ndarray]]:
    """Return what `save_model` was given."""
    cure = f"make one with `ethanose {source} train`"
    if not path.is_file():
        raise EthanoseError(f"{path}: no such model file; {cure}")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = msgspec.json.decode((file.metadata() or {}).get("ethanose", ""), type=_Header)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, msgspec.DecodeError) as error:
        raise EthanoseError(f"{path}: is damaged, or is not a driver model; {cure}") from error
    if header.version > VERSION:
        raise EthanoseError(
            f"{path}: has format {header.version}, and this Ethanose reads {VERSION}; upgrade it"
        )
    if header.source != source:
        raise EthanoseError(f"{path}: is a {header.source} model, not a {source} model; {cure}")
    try:
        return msgspec.json.decode(header.details, type=details), arrays
    except msgspec.DecodeError as error:
        raise EthanoseError(f"{path}: is damaged ({error}); {cure}") from error
