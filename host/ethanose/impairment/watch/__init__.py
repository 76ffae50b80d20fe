"""The driver's watch: arousal and wrist motion, scored by LASSO or a two-tower network."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name != "window_features":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ethanose.impairment.watch.features import window_features  # tsfresh is slow to import

    return window_features
