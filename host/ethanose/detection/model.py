"""A trained model: plain data, so that loading one runs no code."""

from typing import Annotated, Any, Literal
from zlib import crc32

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ethanose.detection.baseline.clean_air import CleanAir
from ethanose.detection.decision.features import feature_names
from ethanose.detection.samples import Floats, Unit
from ethanose.detection.signal.frontend import FrontEnd, Positive

FORMAT = 1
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

    def __post_init__(self) -> None:
        line = msgspec.structs.astuple(self.drift_line) if self.drift_line else ()
        air = self.clean_air
        _same_length(
            "sensors", len(self.sensors), self.low, self.span, air.centre, air.spread, *line
        )

    @property
    def feature_names(self) -> list[str]:
        return feature_names(self.sensors, ranked=self.drift_line is None)

    def clean_readings(self) -> list[tuple[str, float, float]]:
        """Each sensor, what it usually reads in clean air, and where vapour at power-on begins."""
        levels = np.array([self.clean_air.centre, self.clean_air.limits(+1)])
        return list(
            zip(self.sensors, *self.front_end.reading(levels, self.unit).tolist(), strict=True)
        )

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

    floor: Positive
    ceiling: Positive


class Policy(_Part, frozen=True):
    raise_after_s: Seconds = 10.0  # of scores above 0
    clear_after_s: Seconds = 60.0  # of scores under 0, with the air back at its baseline
    sustained_after_s: Seconds = 240.0


class Model(_Part, frozen=True, kw_only=True):
    ethanose_model: Literal[1] = 1  # the format's version
    conditioning: Conditioning
    svm: Svm
    band: Band | None  # None: the paper's bare SVM
    policy: Policy = Policy()
    simulated: bool = False  # the classifier was trained on simulated drives
    calibrated: bool = True  # the clean-air range is that of the owner's sensors
    made: dict[str, Any] = {}  # how it was made, for people to read

    def __post_init__(self) -> None:
        if unknown := set(self.svm.features) - set(self.conditioning.feature_names):
            raise ValueError(f"there is no feature {min(unknown)!r}")

    def for_sensors(self, sensors: tuple[str, ...]) -> "Model":
        """The shipped model's classifier for other sensors, which it has yet to learn."""
        if sensors == self.sensors:
            return self
        spec, air, count = self.conditioning, self.conditioning.clean_air, len(sensors)
        air = CleanAir(air.centre[:1] * count, air.spread[:1] * count, air.days)
        spec = msgspec.structs.replace(
            spec,
            sensors=sensors,
            clean_air=air,
            low=spec.low[:1] * count,
            span=spec.span[:1] * count,
        )
        return msgspec.structs.replace(self, conditioning=spec, calibrated=False)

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
