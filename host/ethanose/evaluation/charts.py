"""Charts for a report. Each is the data and the layout that plotly.js draws in the browser."""

import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_POINTS = 2000  # in one line, which is more than a chart has pixels across
# These follow Okabe and Ito's palette, whose colours colour-blind readers can tell apart.
_PALETTE = ("0072b2", "d55e00", "009e73", "cc79a7", "e69f00", "56b4e9", "3c424e", "8c6239")
_GUIDE = {"color": "#39424e", "width": 1, "dash": "dash"}
_GAP_STEPS = 2.5  # a pause this many times a line's usual step is a gap

# The names for `spans`. Each has one colour in every chart, and its own part of the chart's
# height, so that all three can be seen where they overlap.
LABEL, ALERT, FAULT = "Labelled as alcohol", "Alert", "Fault"
_SPANS = {
    LABEL: ("rgba(230,159,0,0.22)", 0, 1),
    ALERT: ("rgba(200,30,30,0.9)", 0.94, 1),
    FAULT: ("rgba(60,66,78,0.75)", 0, 0.06),
}
_OTHER_SPAN = ("rgba(138,148,163,0.2)", 0, 1)

Spans = Mapping[str, Iterable[tuple[float, float]]]
Points = tuple[ArrayLike, ArrayLike]


@dataclass(frozen=True)
class Chart:
    """One chart. Narrow charts that follow each other share a row, and a `wide` one fills it."""

    title: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any]
    wide: bool = False


def lines(
    title: str,
    series: Mapping[str, Points],
    x_label: str = "",
    y_label: str = "",
    *,
    bands: Mapping[str, Points] | None = None,
    spans: Spans | None = None,
    level: float | None = None,
    markers: bool = False,
    wide: bool = False,
) -> Chart:
    """Draw a line for each `name: (x, y)` in `series`. A NaN leaves a gap in the line.

    `bands` shades the area between `(low, high)` around the series of the same name. `spans` shades
    named stretches of x, and `level` draws a dashed horizontal line. The legend names every key of
    `spans`, even one that has no stretch, so that a reader can see what is absent.
    """
    traces: list[dict[str, Any]] = []
    for number, (name, (x, y)) in enumerate(series.items()):
        kept, colour = _extremes(y), _colour(number)
        shared = {"x": _numbers(x, kept), "name": _text(name), "legendgroup": str(number)}
        if bands and name in bands:
            edge = {**shared, "mode": "lines", "line": {"width": 0}, "showlegend": False}
            edge |= {"hoverinfo": "skip", "fillcolor": _colour(number, 0.15)}
            low, high = (_numbers(bound, kept) for bound in bands[name])
            traces += [{**edge, "y": low}, {**edge, "y": high, "fill": "tonexty"}]
        trace = {**shared, "y": _numbers(y, kept), "line": {"color": colour, "width": 1.6}}
        # A point with no neighbour makes no line, and would be invisible without a marker.
        known = np.pad(np.isfinite(np.asarray(y, dtype=float)[kept]), 1)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]
        if alone.any() and not markers:
            trace["marker"] = {"size": (5 * alone).tolist(), "opacity": 1, "line": {"width": 0}}
        traces.append(trace | {"mode": "lines+markers" if markers or alone.any() else "lines"})
    shapes = [] if level is None else [_guide("y", level)]
    for name, stretches in (spans or {}).items():
        fill, bottom, top = _SPANS.get(name, _OTHER_SPAN)
        shade = {"type": "rect", "yref": "paper", "y0": bottom, "y1": top, "layer": "below"}
        shade |= {"fillcolor": fill, "line": {"width": 0}}
        shapes += [{**shade, "x0": float(start), "x1": float(end)} for start, end in stretches]
        swatch = {"symbol": "square", "size": 14, "color": fill}
        traces.append(
            {"x": [None], "y": [None], "name": _text(name), "mode": "markers", "marker": swatch}
        )
    legend = [*series, *(spans or {})]
    layout = _layout(x_label, y_label, legend if len(legend) > 1 or spans else (), shapes, wide)
    return Chart(title, traces, layout, wide)


def timeline(
    title: str,
    series: Mapping[str, Points],
    x_label: str = "",
    y_label: str = "",
    *,
    spans: Spans | None = None,
    level: float | None = None,
    wide: bool = False,
) -> Chart:
    """Draw readings over time, with the arguments of `lines`.

    Each line joins the readings that it has, even if most of its rows are NaN. It breaks only where
    they pause for much longer than usual.
    """
    broken = {name: _broken_at_gaps(*points) for name, points in series.items()}
    return lines(title, broken, x_label, y_label, spans=spans, level=level, wide=wide)


def scatter(
    title: str, series: Mapping[str, Points], x_label: str = "", y_label: str = ""
) -> Chart:
    """Draw points, with no line between them, for each `name: (x, y)` in `series`."""
    traces = [
        {"x": _numbers(x), "y": _numbers(y), "name": _text(name), "mode": "markers"}
        | {"marker": {"color": _colour(number, 0.65)}}
        for number, (name, (x, y)) in enumerate(series.items())
    ]
    return Chart(title, traces, _layout(x_label, y_label, [*series] if len(series) > 1 else ()))


def roc(title: str, series: Mapping[str, Points]) -> Chart:
    """Draw a ROC curve for each `name: (y, score)`, with the area under it in the legend.

    The curve shows the share of positives that are found against the share of negatives that are
    flagged, for every threshold. A series that has only one class is left out.
    """
    # Imported here, so that a command which only prints a table starts a second sooner.
    from sklearn.metrics import roc_curve

    from ethanose.evaluation.metrics import auroc

    curves = {
        f"{name} ({area:.3f})": roc_curve(y, score)[:2]
        for name, (y, score) in series.items()
        if not np.isnan(area := auroc(y, score))
    }
    chance = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": _GUIDE}
    layout = _layout("False-positive rate", "True-positive rate", [*curves], [chance])
    layout["xaxis"]["range"] = layout["yaxis"]["range"] = [-0.01, 1.02]
    return Chart(title, lines(title, curves).traces, layout)


def bars(
    title: str,
    labels: Sequence[str],
    values: ArrayLike,
    value_label: str = "",
    *,
    bounds: Points | None = None,
    level: float | None = None,
) -> Chart:
    """Draw horizontal bars, from the top down.

    `bounds` adds an error bar from `low` to `high` to each, and `level` draws a dashed line.
    """
    trace: dict[str, Any] = {"type": "bar", "orientation": "h", "x": _numbers(values)}
    trace |= {"hoverinfo": "x+y", "marker": {"color": _colour(0, 0.8)}}
    if bounds is not None:
        low, high = np.abs(np.asarray(bounds, dtype=float) - np.asarray(values, dtype=float))
        trace["error_x"] = {"array": _numbers(high), "arrayminus": _numbers(low), "thickness": 1}
    layout = _layout(value_label, "", (), [] if level is None else [_guide("x", level)])
    layout["yaxis"] |= _categories(labels) | {"autorange": "reversed"}
    return Chart(title, [trace], layout | {"height": _height(labels)})


def heat_map(
    title: str,
    values: ArrayLike,
    rows: Sequence[str],
    columns: Sequence[str],
    x_label: str = "",
    y_label: str = "",
    *,
    wide: bool = False,
) -> Chart:
    """Draw a grid of coloured cells from `values`, which is shaped (rows, columns).

    If any value is negative, the two signs get different colours. A small grid shows its numbers.
    """
    grid = np.asarray(values, dtype=float)
    small = len(columns) <= 12 and grid.size <= 400
    trace = {"type": "heatmap", "z": [_numbers(row) for row in grid], "xgap": 2, "ygap": 2}
    trace |= {"showscale": not small, "hoverongaps": False, "hoverinfo": "x+y+z"}
    if (grid < 0).any():
        trace |= {"colorscale": [[0, _colour(0)], [0.5, "#f5f7fa"], [1, _colour(1)]], "zmid": 0}
    else:
        trace |= {"colorscale": [[0, "#f5f7fa"], [1, _colour(0)]]}
    if small:
        form = ",.0f" if np.array_equal(grid, grid.round(), equal_nan=True) else ".2f"
        trace["text"] = [["" if np.isnan(v) else format(v, form) for v in row] for row in grid]
        trace["texttemplate"] = "%{text}"
    layout = _layout(x_label, y_label)
    layout["xaxis"] |= _categories(columns)
    layout["yaxis"] |= _categories(rows) | {"autorange": "reversed"}
    return Chart(title, [trace], layout | {"height": _height(rows)}, wide)


def confusion_matrix(title: str, counts: Sequence[int], classes: Sequence[str]) -> Chart:
    """Draw a `metrics.Confusion`. `classes` names the negative class and then the positive."""
    chart = heat_map(title, np.reshape(counts, (2, 2)), classes, classes, "Predicted", "True")
    chart.traces[0] |= {"zmin": 0, "zmax": int(max(*counts, 1))}
    return chart


def _text(label: str) -> str:
    """Escape a label, because plotly.js would read any tags in it as HTML."""
    return html.escape(str(label), quote=False)


def _numbers(values: ArrayLike, kept: NDArray[np.intp] | slice = slice(None)) -> list[float]:
    return [float(f"{value:.10g}") for value in np.asarray(values, dtype=float)[kept].tolist()]


def _broken_at_gaps(x: ArrayLike, y: ArrayLike) -> Points:
    times, values = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    times, values = times[np.isfinite(values)], values[np.isfinite(values)]
    steps = np.diff(times)
    gaps = np.flatnonzero(steps > _GAP_STEPS * np.median(steps)) if len(steps) else np.arange(0)
    return np.insert(times, gaps + 1, times[gaps]), np.insert(values, gaps + 1, np.nan)


def _extremes(y: ArrayLike) -> NDArray[np.intp]:
    """Choose the rows to draw.

    A long line is cut into stretches, and each keeps its highest point, its lowest and its first
    gap.
    """
    values = np.asarray(y, dtype=float)
    if len(values) <= MAX_POINTS:
        return np.arange(len(values))
    width = -(-2 * len(values) // MAX_POINTS)
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    gap, starts = np.isnan(stretches), np.arange(0, len(values), width)
    troughs = starts + np.where(gap, np.inf, stretches).argmin(axis=1)
    peaks = starts + np.where(gap, -np.inf, stretches).argmax(axis=1)
    gaps = (starts + gap.argmax(axis=1))[gap.any(axis=1)]
    return np.unique(np.concatenate([[0, len(values) - 1], troughs, peaks, gaps]))


def _colour(number: int, opacity: float = 1) -> str:
    red, green, blue = bytes.fromhex(_PALETTE[number % len(_PALETTE)])
    return f"rgba({red},{green},{blue},{opacity})"


def _guide(axis: str, level: float) -> dict[str, Any]:
    across = "x" if axis == "y" else "y"
    ends = {f"{axis}0": float(level), f"{axis}1": float(level), f"{across}0": 0, f"{across}1": 1}
    return {"type": "line", f"{across}ref": "paper", "line": _GUIDE, **ends}


def _categories(labels: Sequence[str]) -> dict[str, Any]:
    """Label an axis by position, so that plotly.js neither merges labels nor reads dates."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": [_text(name) for name in labels]}
    return ticks | {"showgrid": False, "ticklabelstandoff": 6}


def _height(labels: Sequence[str]) -> int:
    return max(320, 80 + 20 * len(labels))


def _layout(
    x_label: str,
    y_label: str,
    legend: Sequence[str] = (),
    shapes: Sequence[dict[str, Any]] = (),
    wide: bool = False,
) -> dict[str, Any]:
    # The legend takes its room from the plot, so the chart grows by the rows that it will need.
    entry_px = 50 + 7 * max((len(str(name)) for name in legend), default=0)
    legend_px = 22 * -(-len(legend) // max((1000 if wide else 450) // entry_px, 1))
    axis = {"automargin": True, "gridcolor": "#e9edf2", "zeroline": False}
    return {
        "xaxis": {**axis, "title": {"text": _text(x_label), "standoff": 8}},
        "yaxis": {**axis, "title": {"text": _text(y_label), "standoff": 8}},
        "showlegend": bool(legend),
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "shapes": list(shapes),
        "height": 300 + min(legend_px, 300),
        # A touch screen always shows the chart's buttons, so they get a margin of their own.
        "modebar": {"orientation": "v"},
        "margin": {"l": 10, "r": 32, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#39424e"},
    }
