"""Reports: pages of paragraphs, figures, tables and charts, each in one file that opens offline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import groupby
from math import isnan
from numbers import Integral, Real
from pathlib import Path
from typing import Self

import msgspec
import rich.box
import rich.console
import rich.table
from rich.text import Text

from ethanose import __version__
from ethanose.evaluation.charts import Chart
from ethanose.files import replacing
from ethanose.templating import templates_of


@dataclass(frozen=True)
class Table:
    """A table whose cells are text, numbers or intervals. None and NaN are shown as n/a."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds no text. Such columns are aligned to the right."""
        return [
            not any(isinstance(row[column], str) for row in self.rows)
            for column in range(len(self.columns))
        ]

    def print(self) -> None:
        """Write the table to standard output."""
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name, numeric in zip(self.columns, self.numeric, strict=True):
            table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(_cell(value)) for value in row))
        console = rich.console.Console()
        if not console.is_terminal:
            console.width = 10_000  # so that a script which reads it finds each row on one line
        console.print(Text(self.title, style="bold"), table, "", sep="\n")


@dataclass(frozen=True)
class Headline:
    """A few figures that are shown in large type, each under its name."""

    figures: Mapping[str, object]


@dataclass(frozen=True)
class Note:
    """A caution, which is shown in a coloured box so that it is not missed."""

    text: str


Block = str | Note | Headline | Table | Chart


@dataclass
class Report:
    """A page. Add its sections in reading order, and then write it.

    No text is read as HTML, so names from a user's files are safe to show.
    """

    title: str
    summary: str = ""
    sections: list[tuple[str, tuple[Block, ...]]] = field(default_factory=list)

    def section(self, title: str, *blocks: Block) -> Self:
        """Add a section at the end. A block that is a string becomes a paragraph."""
        self.sections.append((title, blocks))
        return self

    def write(self, path: Path) -> None:
        """Write the page. If that fails, an earlier page of the same name is left as it was."""
        pages = templates_of("ethanose.evaluation")
        pages.filters |= {"cell": _cell, "runs": _runs, "plot": _plot}
        plotly_js = files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8")
        page = pages.get_template("report.html").render(
            report=self, version=__version__, plotly_js=plotly_js
        )
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real) and not isnan(number := float(value)):
        if 0 < abs(number) < 0.001:
            return f"{number:.1e}"
        return f"{number:,.1f}" if abs(number) >= 100 else f"{number:.3f}"
    return "n/a" if value is None or isinstance(value, Real) else str(value)


def _runs(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """Gather neighbouring blocks of the same kind, so that charts can share a row."""
    return [(kind.__name__, list(run)) for kind, run in groupby(blocks, key=type)]


def _plot(chart: Chart) -> str:
    return msgspec.json.encode({"data": chart.traces, "layout": chart.layout}).decode()
