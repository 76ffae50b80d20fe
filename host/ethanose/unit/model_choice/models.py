"""Changing the model, so that a bad new one never replaces a good old one."""

import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from ethanose.detection import Model
from ethanose.errors import EthanoseError
from ethanose.messaging.payloads import ModelInfo
from ethanose.modelfile import load_model, parse_model
from ethanose.unit.fitting import Fitting
from ethanose.unit.model_choice.configured import keep_copy, load_configured
from ethanose.unit.model_choice.sent import KEPT, SentModels
from ethanose.unit.settings import Settings

log = logging.getLogger(__name__)


class NothingToRollBack(EthanoseError):
    """It is no fault of the unit: an owner may well tell a whole fleet to roll back."""


class Choice(NamedTuple):
    model: Model  # made to read this unit's sensors, and with this unit's calibration
    info: ModelInfo
    sent_ids: tuple[str, ...]  # the last of these is in use, if there are any


class Models:
    """`choice` is the model in use, and `fault` says why it is not the one that was asked for.

    A change is read and checked on a thread of its own, which can take seconds. It comes into use
    at the sampling loop's next call of `follow`. Any thread may ask for one.
    """

    def __init__(self, settings: Settings, find_fitting: Callable[[Model], Fitting]) -> None:
        self._settings = settings
        self._configured, error = load_configured(settings)
        self._fitting = find_fitting(self._own())
        self.choice, sent_error = self._choose()
        self._unreadable = _stays(error or sent_error)
        self._refused: str | None = None
        self._changes: queue.SimpleQueue[tuple[Callable[[], str], Future[str]]]
        self._changes = queue.SimpleQueue()
        self._working: threading.Thread | None = None
        self._answer: Callable[[], object] | None = None  # to give once the change is in use
        self._ask(self._settle_in)

    @property
    def fault(self) -> str | None:
        return self._refused or self._unreadable

    def reload(self, reread: Callable[[], Settings] | None = None) -> Future[str]:
        """Load the model from the file that `reread()` now names."""
        return self._ask(partial(self._reload, reread or (lambda: self._settings)))

    def take(self, content: bytes) -> Future[str]:
        """Use a model that the owner has sent, if it can do the job."""
        return self._ask(partial(self._take, content))

    def roll_back(self, from_id: str) -> Future[str]:
        return self._ask(partial(self._roll_back, from_id))

    def follow(self, use: Callable[[Choice], None]) -> None:
        """Call now and then. `use` gets the choice each time that a change has been worked on."""
        if self._working and self._working.is_alive():
            return
        if self._working:
            use(self.choice)
            if self._answer:
                self._answer()
        self._working = self._answer = None
        with suppress(queue.Empty):
            self._working = threading.Thread(
                target=self._work, args=self._changes.get_nowait(), name="model", daemon=True
            )
            self._working.start()

    def close(self) -> None:
        """Give a change that is being written a moment to finish."""
        if self._working:
            self._working.join(2.0)

    def _ask(self, change: Callable[[], str]) -> Future[str]:
        outcome: Future[str] = Future()
        self._changes.put((change, outcome))
        return outcome

    def _work(self, change: Callable[[], str], outcome: Future[str]) -> None:
        try:
            self._answer = partial(outcome.set_result, change())
        except Exception as error:  # whatever a strange model causes, the old one goes on
            if not isinstance(error, NothingToRollBack):
                self._refused = _stays(error)
            self._answer = partial(outcome.set_exception, EthanoseError(_stays(error)))

    def _settle_in(self) -> str:
        if (maker := self._configured.unit_id) not in (None, self._settings.unit_id):
            log.warning("the model was calibrated on %s, so this unit learns its own air", maker)
        keep_copy(self._settings, self._configured)
        return ""

    def _reload(self, reread: Callable[[], Settings]) -> str:
        before = self._settings, self._configured
        settings = replace(self._settings, model=reread().model)  # the rest needs a restart
        try:
            self._settings, self._configured = settings, load_model(settings.model)
            self._check_sensors(self._own())
            self._settle_in()
            self.choice, error = self._choose()
        except Exception:
            self._settings, self._configured = before
            keep_copy(settings, self._configured)  # the next start looks for it under this name
            raise
        self._refused, self._unreadable = None, _stays(error)
        log.info("model %s is in use; any other new setting needs a restart", self.choice.info.id)
        return ""

    def _take(self, content: bytes) -> str:
        from ethanose.unit.model_choice.trial import passes_trial  # few drives ever need it

        model, ids = parse_model(content, "the file that was sent"), self.choice.sent_ids
        if (model_id := model.id) != self.choice.info.id:  # or else its reply was lost
            if not passes_trial(self._fit(model)):
                raise EthanoseError(f"model {model_id} does not catch a planted exposure")
            self._sent().store(model_id, content)
            ids = (*ids, model_id)[-KEPT:]
        return self._switch(self._with_sent(ids))

    def _roll_back(self, from_id: str) -> str:
        ids = self.choice.sent_ids
        if from_id != self.choice.info.id:  # the same command again, or one for a refused model
            return self._switch(self._with_sent(ids))
        if not ids:
            raise NothingToRollBack("there is no earlier model to roll back to")
        return self._switch(self._with_sent(ids[:-1]))

    def _switch(self, choice: Choice) -> str:
        self._sent().record(choice.sent_ids)
        self.choice, self._refused = choice, None
        return f"model {choice.info.id} is in use"

    def _sent(self) -> SentModels:
        settings = self._settings
        return SentModels(settings.state_dir, self._configured if settings.model else None)

    def _choose(self) -> tuple[Choice, EthanoseError | None]:
        """The latest model that was sent and can be read, or else the settings' one."""
        problem = None
        try:
            ids = self._sent().ids()
        except EthanoseError as error:
            ids, problem = (), error
        for count in range(len(ids), 0, -1):
            try:
                return self._with_sent(ids[:count]), problem
            except EthanoseError as error:
                problem = problem or error
        return self._with_sent(()), problem

    def _with_sent(self, ids: tuple[str, ...]) -> Choice:
        model = self._fit(self._sent().load(ids[-1])) if ids else self._fitting.adapt(self._own())
        *earlier, model_id = self._configured.id, *ids
        previous_id = earlier[-1] if earlier else None
        info = ModelInfo(model_id, model.simulated, model.calibrated, bool(ids), previous_id)
        return Choice(model, info, ids)

    def _own(self) -> Model:
        """The settings' model, without its calibration if another unit made that."""
        return self._configured.for_unit(self._settings.unit_id)

    def _fit(self, sent: Model) -> Model:
        adapt = self._fitting.adapt
        return adapt(sent).with_calibration_of(adapt(self._own()))

    def _check_sensors(self, model: Model) -> None:
        """Adapting a calibrated model to other sensors would silently drop its calibration."""
        sensors = self._fitting.sensors
        if model.calibrated and model.sensors != sensors and self._settings.sensors is None:
            raise EthanoseError(
                f"the new model reads {', '.join(model.sensors)}, but the sensors in use are "
                f"{', '.join(sensors)}; restart the unit to change them"
            )


def _stays(error: Exception | None) -> str | None:
    return f"{error}; the previous model stays in use" if error else None
