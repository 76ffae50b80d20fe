"""Loading models so that a bad new one never replaces a good old one, even after a power cut."""

import hashlib
import logging
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

from ethanose.detection import Model
from ethanose.errors import EthanoseError
from ethanose.modelfile import load_model, save_model
from ethanose.unit.service.delivery import Delivery
from ethanose.unit.settings import Settings

log = logging.getLogger(__name__)


class Models:
    """`model` is the one in use, and `fault` says why it is not the one in the settings."""

    def __init__(self, settings: Settings) -> None:
        self.fault: str | None = None
        self._settings = settings
        self._reread: Callable[[], Settings] | None = None
        self._loading: Future[tuple[Settings, Model]] | None = None
        self._kept = False
        try:
            self.model = load_model(settings.model)
        except EthanoseError as error:
            if (last_good := _last_good(settings)) is None:
                raise
            self.model = last_good
            self._refuse(error)

    def request(self, reread: Callable[[], Settings] | None) -> None:
        self._reread = reread or (lambda: self._settings)

    def follow(self, delivery: Delivery, swap: Callable[[Model], None]) -> None:
        """Call now and then. The delivery does the reading; `swap` may refuse what it read."""
        if self._loading and self._loading.done():
            loaded, self._loading = self._loading, None
            try:
                settings, model = loaded.result()
                swap(model)
            except EthanoseError as error:
                self._refuse(error)
            else:
                self._settings, self.model, self.fault, self._kept = settings, model, None, False
                log.info("model %s is in use; any other new setting needs a restart", model.id)
        if self._loading is None and (reread := self._reread):
            self._reread, self._loading = None, delivery.do(partial(_load, reread, self.model))
        if not self._kept:
            self._kept = True
            delivery.do(partial(_keep, self._settings, self.model))

    def _refuse(self, error: EthanoseError) -> None:
        self.fault = f"{error}; the previous model stays in use"


def _load(reread: Callable[[], Settings], in_use: Model) -> tuple[Settings, Model]:
    settings = reread()
    try:
        return settings, load_model(settings.model)
    except EthanoseError:
        _keep(settings, in_use)  # the next start will look for it under this name
        raise


def _keep(settings: Settings, model: Model) -> None:
    """A disk that fails here is the journal's to report."""
    if settings.model and _last_good(settings) != model:
        with suppress(EthanoseError):
            save_model(_copy_of(settings.model, settings.state_dir), model)


def _last_good(settings: Settings) -> Model | None:
    if settings.model:
        with suppress(EthanoseError):
            return load_model(_copy_of(settings.model, settings.state_dir))
    return None


def _copy_of(model: Path, state_dir: Path) -> Path:
    name = hashlib.sha256(bytes(model.absolute())).hexdigest()[:8]
    return state_dir / f"last-good-model-{name}.json"
