"""The model that the settings name, and a copy that stands in for it when it is damaged."""

from contextlib import suppress
from pathlib import Path

from ethanose.detection import Model
from ethanose.errors import EthanoseError
from ethanose.modelfile import load_model, save_model
from ethanose.unit.settings import Settings


def load_configured(settings: Settings) -> tuple[Model, EthanoseError | None]:
    """The settings' model, or else its last good copy and the reason for that."""
    try:
        return load_model(settings.model), None
    except EthanoseError as error:
        if (last_good := _last_good(settings)) is None:
            raise
        return last_good, error


def keep_copy(settings: Settings, model: Model) -> None:
    """Make `model` the stand-in for the settings' file. The journal reports a failing disk."""
    if settings.model and _last_good(settings) != model:
        with suppress(EthanoseError):
            save_model(_copy_of(settings.model, settings.state_dir), model)


def _last_good(settings: Settings) -> Model | None:
    if settings.model:
        with suppress(EthanoseError):
            return load_model(_copy_of(settings.model, settings.state_dir))
    return None


def _copy_of(model: Path, state_dir: Path) -> Path:
    from hashlib import sha256  # here, since a unit with the shipped model can do without it

    return state_dir / f"last-good-model-{sha256(bytes(model.absolute())).hexdigest()[:8]}.json"
