"""A trained model: plain data, so that loading one runs no code."""

from typing import Annotated, Any, Literal
from zlib import crc32

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from ethanose.detection.baseline.clean_air import CleanAir
from ethanose.detection.decision.features import PAST_NAMES, feature_names
from ethanose.detection.samples import Floats, Unit
from ethanose.detection.signal.frontend import FrontEnd, Positive
from ethanose.errors import EthanoseError

FORMAT = 2
Number = Annotated[float, Meta(ge=-1e30, le=1e30)]
Scale = Annotated[float, Meta(ge=1e-30, le=1e30)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]


class _Part(Struct, frozen=True, forbid_unknown_fields=True):
    pass


def _same_length(what: str, length: int, *parts: tuple[Any, ...]) -> None:
    if not length or any(len(part) != length for part in parts):
        raise ValueError(f"the lists of {what} differ in length, or are empty")


class DriftLine(_Part, frozen=True):
    """The paper's fixed line through each scaled sensor."""

    intercept: tuple[Number, ...]
    slope_per_s: tuple[Number, ...]


class Conditioning(_Part, frozen=True):
    """How samples become features."""

    sensors: tuple[str, ...]
    unit: Unit
    front_end: FrontEnd
    sample_s: Positive
    window_s: Positive
    warm_up_s: Seconds  # at least this long; 0 declares the sensors warm
    clean_air: CleanAir
    # Min-max scaling: of log conductance, or of raw values where there is a fixed line.
    low: tuple[Number, ...]
    span: tuple[Scale, ...]
    drift_line: DriftLine | None = None
    with_past: bool = False  # the table also compares each window with its past; not in format 1

    def __post_init__(self) -> None:
        line = msgspec.structs.astuple(self.drift_line) if self.drift_line else ()
        air = self.clean_air.centre, self.clean_air.spread
        _same_length("sensors", len(self.sensors), self.low, self.span, *air, *line)

    @property
    def feature_names(self) -> list[str]:
        names = feature_names(self.sensors, ranked=self.drift_line is None)
        return [*names, *PAST_NAMES] if self.with_past else names

    def less_drift_line(self, time_s: Floats, values: Floats) -> Floats:
        """The paper's conditioning: scale raw values, then subtract the fixed line."""
        assert self.drift_line is not None
        line = self.drift_line.intercept + np.outer(time_s, self.drift_line.slope_per_s)
        return (values - self.low) / self.span - line


class Svm(_Part, frozen=True):
    """An RBF SVM over standardised features."""

    features: tuple[str, ...]
    mean: tuple[Number, ...]
    scale: tuple[Scale, ...]
    gamma: Positive
    support_vectors: tuple[tuple[Number, ...], ...]
    weights: tuple[Number, ...]
    intercept: Number

    def __post_init__(self) -> None:
        _same_length("features", len(self.features), self.mean, self.scale, *self.support_vectors)
        _same_length("support vectors", len(self.weights), self.support_vectors)


class Band(_Part, frozen=True):
    """The strongest sensor's excess between which the SVM decides: never below, always above."""

    floor: Number
    ceiling: Number


class Policy(_Part, frozen=True):
    raise_after_s: Seconds = 10.0  # of scores above 0
    clear_after_s: Seconds = 60.0  # of scores under 0, with the air back at its baseline
    sustained_after_s: Seconds = 240.0


class Model(_Part, frozen=True, kw_only=True):
    ethanose_model: Literal[1, 2] = 2  # the format's version
    conditioning: Conditioning
    svm: Svm
    band: Band | None  # None: the paper's bare SVM
    threshold: Number = 0.0  # the SVM's output that scores 0
    policy: Policy = Policy()
    simulated: bool = False  # the classifier was trained on simulated drives
    calibrated: bool = True  # the clean-air range is that of the owner's sensors
    unit_id: str | None = None  # the unit whose recordings gave that range, where they said so
    made: dict[str, Any] = {}  # how it was made, for people to read

    def __post_init__(self) -> None:
        if unknown := set(self.svm.features) - set(self.conditioning.feature_names):
            raise ValueError(f"there is no feature {min(unknown)!r}")

    @property
    def reads_by_name(self) -> bool:
        """Whether any feature belongs to one named sensor, so that no other can stand in."""
        return not set(self.svm.features) <= {*feature_names((), ranked=True), *PAST_NAMES}

    def for_sensors(self, sensors: tuple[str, ...]) -> "Model":
        """The same classifier for other sensors, whose clean air it has yet to learn."""
        if sensors == self.sensors:
            return self
        if self.reads_by_name:
            raise EthanoseError(
                f"the model was trained on the sensors {', '.join(self.sensors)}, and cannot read "
                f"{', '.join(sensors)}; train one on these, or use the shipped model"
            )
        air, zeros, ones = CleanAir.unknown(n := len(sensors)), (0.0,) * n, (1.0,) * n
        spec = replace(self.conditioning, sensors=sensors, clean_air=air, low=zeros, span=ones)
        return replace(self, conditioning=spec, calibrated=False, unit_id=None)

    def for_unit(self, unit_id: str) -> "Model":
        """Without its calibration, if that was made by another unit."""
        own = self.unit_id in (None, unit_id)
        return self if own else replace(self, calibrated=False, unit_id=None)

    def with_calibration_of(self, old: "Model") -> "Model":
        """This classifier with the clean-air range that a unit has had so far."""
        if old.sensors != self.sensors:
            return self
        spec = replace(self.conditioning, clean_air=old.conditioning.clean_air)
        return replace(self, conditioning=spec, calibrated=old.calibrated, unit_id=old.unit_id)

    def with_front_end(self, front_end: FrontEnd) -> "Model":
        """For another circuit. Conductances are physical, so the calibration still holds."""
        return replace(self, conditioning=replace(self.conditioning, front_end=front_end))

    @property
    def clean_air(self) -> CleanAir:
        """The range that may be relied on."""
        air = self.conditioning.clean_air
        return air if self.calibrated else CleanAir.unknown(len(self.sensors))

    @property
    def id(self) -> str:
        return f"{crc32(msgspec.json.encode(self)):08x}"

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.conditioning.sensors

    @property
    def unit(self) -> Unit:
        return self.conditioning.unit

    @property
    def front_end(self) -> FrontEnd:
        return self.conditioning.front_end

    @property
    def window_s(self) -> float:
        return self.conditioning.window_s

    @property
    def warm_up_s(self) -> float:
        return self.conditioning.warm_up_s
