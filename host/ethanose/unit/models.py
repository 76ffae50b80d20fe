"""Loading the model so that a bad new one never replaces a good old one, even after a power cut."""

import hashlib
from contextlib import suppress
from pathlib import Path

from ethanose.detection import Model
from ethanose.errors import EthanoseError
from ethanose.modelfile import load_model, save_model
from ethanose.unit.settings import Settings


def starting_model(settings: Settings) -> tuple[Model, str | None]:
    """The model, or the last good one from the same file together with what is wrong."""
    try:
        return load_model(settings.model), None
    except EthanoseError as error:
        if kept := _kept(settings):
            return kept, refused(error)
        raise


def keep_model(settings: Settings, model: Model) -> None:
    """Keep a copy of the model in use. A disk that fails is the journal's to report."""
    if settings.model and ((kept := _kept(settings)) is None or kept.id != model.id):
        with suppress(EthanoseError):
            save_model(_copy_of(settings.model, settings.state_dir), model)


def refused(error: EthanoseError) -> str:
    return f"{error}; the previous model stays in use"


def _kept(settings: Settings) -> Model | None:
    if settings.model:
        with suppress(EthanoseError):
            return load_model(_copy_of(settings.model, settings.state_dir))
    return None


def _copy_of(model: Path, state_dir: Path) -> Path:
    name = hashlib.sha256(bytes(model.absolute())).hexdigest()[:8]
    return state_dir / f"last-good-model-{name}.json"
