"""What comes out of a detector. Times are seconds since power-on."""

from enum import StrEnum

from msgspec import Struct


class State(StrEnum):
    WARMING_UP = "warming_up"
    CLEAR = "clear"
    ALCOHOL = "alcohol"
    FAULT = "fault"


class Health(StrEnum):
    OK = "ok"
    SATURATED = "saturated"  # at full scale through vapour: it still counts
    MISSING = "missing"
    OPEN = "open"
    SHORTED = "shorted"
    STUCK = "stuck"
    FLOATING = "floating"
    NOISY = "noisy"
    COARSE = "coarse"  # so near a rail that one count hides an exposure
    COLD = "cold"  # far below its clean air, as with its heater off
    UNRESPONSIVE = "unresponsive"


class AlertKind(StrEnum):
    RAISED = "raised"
    SUSTAINED = "sustained"
    CLEARED = "cleared"


class Course(StrEnum):
    """How an exposure has developed so far."""

    BURST = "burst"  # it came at once and only fades
    LASTING = "lasting"  # something keeps giving it off
    UNDECIDED = "undecided"  # it is too early to tell, or it ended too soon


class Alert(Struct, frozen=True):
    kind: AlertKind
    time_s: float
    strength: float  # the strongest sensor's conductance over its baseline, now
    strongest: tuple[str, ...]  # sensor names, strongest first
    duration_s: float  # since `raised`
    peak: float  # the highest strength of this exposure so far
    reason: str | None = None  # with `cleared`: "faded"
    course: Course = Course.UNDECIDED


class Window(Struct, frozen=True):
    """One verdict. Tuples follow the model's sensors, and hold plain Python floats."""

    time_s: float  # the window's end
    state: State
    score: float | None  # above 0 means alcohol
    readings: tuple[float | None, ...]  # window means, in the unit that was fed
    baselines: tuple[float | None, ...]  # clean air, in the same unit
    strengths: tuple[float | None, ...]  # conductance over baseline; 1 is clean air
    health: tuple[Health, ...]
    fault: str | None = None  # why the state is `fault`
    alert: Alert | None = None
    course: Course | None = None  # of the exposure that is under way, if there is one
