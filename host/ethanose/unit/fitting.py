"""Which sensors this unit has, and the circuit through which it reads them."""

import logging
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from ethanose.detection import FrontEnd, Model
from ethanose.devices.source import CHANNELS, INPUTS, SourceDown, channels_of
from ethanose.errors import EthanoseError
from ethanose.files import replacing
from ethanose.unit.settings import Sensors, Settings
from ethanose.unit.sources import connect

log = logging.getLogger(__name__)

FILE_NAME = "sensors.json"
_SERIAL_PATIENCE_S = 15.0  # a board restarts when its port is opened, and its baud rate is unknown


class Survey(msgspec.Struct, frozen=True):
    counts: dict[str, float]  # of each input that has a sensor
    plain_lines: bool = False  # they come from someone's own sketch


class Fitting(msgspec.Struct, frozen=True):
    sensors: tuple[str, ...]
    front_end: FrontEnd

    def adapt(self, model: Model) -> Model:
        """`model`, made to read these sensors through this circuit."""
        return model.for_sensors(self.sensors).with_front_end(self.front_end)


def find_fitting(settings: Settings, model: Model, remember: bool = False) -> Fitting:
    """The sensors are those in the settings, or else a calibrated model's, or else those found.

    With `remember`, they are looked for only until some are found. From then on they are expected,
    so a sensor that has gone is a fault and not a smaller unit.
    """
    sensors = settings.sensors
    if sensors is None and not names_its_sensors(model.for_unit(settings.unit_id)):
        sensors = _found(settings, model, remember)
    # A model may have names of its own for the sensors, which are then wired in order.
    if sensors is None or (set(sensors) <= set(INPUTS) and _same_inputs(sensors, model.sensors)):
        sensors = model.sensors
    return Fitting(sensors, circuit_of(settings, sensors, model.front_end))


def names_its_sensors(model: Model) -> bool:
    """Whether the model was made for particular sensors, which the unit must then have."""
    return model.calibrated or model.reads_by_name


def circuit_of(settings: Settings, sensors: tuple[str, ...], usual: FrontEnd) -> FrontEnd:
    """`usual`, changed by what an IIO converter says of itself and then by the settings."""
    kind, _, name = settings.source.partition(":")
    if kind == "iio":
        from ethanose.devices.iio import with_range

        usual = with_range(name, sensors, usual)
    return settings.circuit.applied_to(usual)


def survey(source: str, front_end: FrontEnd) -> Survey:
    """What is on the inputs of a real converter now. Raises SourceDown."""
    from ethanose.devices.survey import sample, sensors_among

    with closing(connect(source, INPUTS, front_end)) as converter:
        converter.read()  # which opens it
        # Only a serial bridge has `is_open` and `plain_lines`, and only an MCP3008 the third.
        rows = sample(converter, _SERIAL_PATIENCE_S if getattr(converter, "is_open", False) else 0)
        counts = sensors_among(rows, front_end, getattr(converter, "floating_inputs", tuple)())
        return Survey(counts, getattr(converter, "plain_lines", False))


def _same_inputs(sensors: tuple[str, ...], others: tuple[str, ...]) -> bool:
    return len(others) <= CHANNELS and sorted(channels_of(sensors)) == sorted(channels_of(others))


def _found(settings: Settings, model: Model, remember: bool) -> tuple[str, ...] | None:
    kind, _, file = settings.source.partition(":")
    if kind == "mock":
        return _recorded(Path(file).expanduser()) if file else None
    path = settings.state_dir / FILE_NAME
    known = _remembered(path)  # by kind of source, so that a port's new name forgets nothing
    if kind not in known:
        with suppress(SourceDown, OSError):  # the unit reports it, and the next start looks again
            front_end = circuit_of(settings, INPUTS, model.front_end)
            if found := survey(settings.source, front_end).counts:
                known[kind] = tuple(found)
        if remember and kind in known:
            log.info("found sensors on %s, which are expected from now on", ", ".join(found))
            # A failure is not reported here, because the journal reports a bad disk.
            with suppress(EthanoseError), replacing(path) as draft:
                draft.write_bytes(msgspec.json.encode(known))
    return known.get(kind)


def _remembered(path: Path) -> dict[str, tuple[str, ...]]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Sensors])
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
        log.warning("%s cannot be read (%s), so the sensors are looked for again", path, error)
        return {}


def _recorded(path: Path) -> tuple[str, ...]:
    """A recording's own sensors. Beside ch0 to ch7, any other column is taken not to be one."""
    from ethanose.recordings.reader import read_recording

    columns = read_recording(path).sensors
    return tuple(each for each in INPUTS if each in columns) or columns
