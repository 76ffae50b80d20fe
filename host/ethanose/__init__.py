"""Detects alcohol vapour in a car's cabin."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use: the unit must never load scikit-learn, numba or a table library.
_EXPORTS = {
    "Detector": "detection",
    "EthanoseError": "errors",
    "GeneticSelector": "training.search.selector",
    "Samples": "detection",
    "load_model": "modelfile",
    "read_recording": "recordings.reader",
    "subset_scores": "training.search.scorer",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)
