"""The driver's watch: arousal and wrist motion, scored by LASSO or a two-tower network."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ethanose.impairment.watch.features import window_features

__all__ = ["window_features"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ethanose.impairment.watch import features  # tsfresh takes seconds to import

    return getattr(features, name)
