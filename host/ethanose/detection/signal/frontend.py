"""The circuit between a sensor and its number."""

from typing import Annotated

import msgspec
import numpy as np

from ethanose.detection.samples import Floats, Unit

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


class FrontEnd(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A sensor from the supply to its load resistor, then a divider into the ADC.

    The defaults are the MCP3008 circuit in hardware/. Volts are those at the load resistor.
    """

    bits: Annotated[int, msgspec.Meta(ge=6, le=24)] = 10
    supply_v: Positive = 5.0
    reference_v: Positive = 3.3
    load_kohm: Positive = 10.0
    divider_kohm: tuple[Positive, Positive] | None = (10.0, 20.0)  # top, bottom

    @property
    def top_count(self) -> int:
        return 2**self.bits - 1

    @property
    def count_v(self) -> float:
        """Volts at the load resistor for one count."""
        top, bottom = self.divider_kohm or (0.0, 1.0)
        return self.reference_v / 2**self.bits * (top + bottom) / bottom

    @property
    def effective_load_kohm(self) -> float:
        """The load resistor with the divider in parallel."""
        if self.divider_kohm is None:
            return self.load_kohm
        return 1 / (1 / self.load_kohm + 1 / sum(self.divider_kohm))

    def log_conductance(self, values: Floats, unit: Unit) -> Floats:
        """ln(1 / kOhm). Finite at both rails; NaN stays NaN."""
        if unit == "kohm":
            return -np.log(np.minimum(np.maximum(values, 1e-6), 1e9))
        step, supply = self._step_and_supply(unit)
        values = np.minimum(np.maximum(values, step / 2), supply - step / 2)
        return np.log(values / ((supply - values) * self.effective_load_kohm))

    def reading(self, log_conductance: Floats, unit: Unit) -> Floats:
        """The inverse of `log_conductance`. Counts are neither rounded nor clipped."""
        kohm = np.exp(-log_conductance)
        if unit == "kohm":
            return kohm
        load_kohm = self.effective_load_kohm
        return self._step_and_supply(unit)[1] * load_kohm / (load_kohm + kohm)

    def _step_and_supply(self, unit: Unit) -> tuple[float, float]:
        """One count, and the supply, in this unit."""
        if unit == "counts":
            return 1.0, self.supply_v / self.count_v
        return self.count_v, self.supply_v

    def convert(self, values: Floats, unit: Unit, to: Unit) -> Floats:
        return values if unit == to else self.reading(self.log_conductance(values, unit), to)
