import numpy as np
from playwright.sync_api import sync_playwright

from ethanose.evaluation import charts
from ethanose.evaluation.intervals import Interval
from ethanose.evaluation.metrics import Confusion
from ethanose.evaluation.report import Headline, Note, Report, Table

NAME = '<b>Zoë</b> & [red]\'s "car" %{x} </script>'


def test_a_report_draws_offline_and_shows_names_as_they_were_typed(tmp_path, program):
    line = ([0, 1, 2], [1, np.nan, 3])
    drawn = [
        charts.lines(NAME, {NAME: line}, NAME, bands={NAME: line}, spans={"a": [(0, 1)]}, level=2),
        charts.scatter(NAME, {NAME: line, "other": line}),
        charts.roc(NAME, {NAME: ([0, 1], [0, 1]), "one class": ([1, 1], [0, 1])}),
        charts.bars(NAME, [NAME, "b"], [1, 2], bounds=([0, np.nan], [2, np.nan]), level=0.5),
        charts.heat_map(NAME, [[1, -1], [0.5, np.nan]], [NAME, "b"], ["c", "d"]),
        charts.confusion_matrix(NAME, Confusion(1, 2, 3, 4), (NAME, "b")),
    ]
    text = [NAME, Note(NAME), Headline({NAME: 1}), Table(NAME, [NAME], [[NAME]] * 60)]
    path = tmp_path / "report.html"
    Report(NAME, NAME).section(NAME, *drawn, *text).write(path)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 1280, "height": 1600})
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri(), timeout=0)
        plots = page.locator("[data-plot]").all()
        for plot in plots:
            plot.locator("svg text", has_text=NAME).first.wait_for(
                state="attached", timeout=120_000
            )
        assert len(plots) == len(drawn)
        for selector in ("h1", "h2", "figcaption", "[role=note]", "dt", "th", "td"):
            assert page.locator(selector).first.text_content() == NAME
        assert "(60 rows)" in page.locator("figcaption").last.text_content()
        assert page.locator(".scroll").evaluate("box => box.scrollHeight <= box.clientHeight")
        assert (errors, requests) == ([], [path.as_uri()])


def test_a_table_prints_one_line_a_row(capsys):
    Table("Title", list("abcde"), [[NAME * 4, 1200, np.nan, 2e-5, Interval(0.5, 0.25, 1)]]).print()
    row = capsys.readouterr().out.splitlines()[3]
    assert row.split("   ") == [NAME * 4, "1,200", "n/a", "2.0e-05", "0.500 (0.250 to 1.000)"]


def test_thinning_a_long_line_keeps_a_spike_and_a_gap():
    y = np.zeros(100_001)
    y[54_321], y[1000:2000] = 9, np.nan
    (trace,) = charts.lines("", {"signal": (np.arange(len(y)), y)}).traces
    assert len(trace["x"]) <= 1.5 * charts.MAX_POINTS
    assert trace["x"][np.nanargmax(trace["y"])] == 54_321
    assert np.isnan(trace["y"]).any()


def test_a_timeline_joins_sparse_readings_breaks_at_a_gap_and_marks_a_lone_one():
    x, y = [0, 1, 2, 3, 4, 5, 6, 50, 90, 92], [1, np.nan, 2, np.nan, 3, np.nan, 4, 5, 6, 7]
    (trace,) = charts.timeline("", {"signal": (x, y)}).traces
    np.testing.assert_equal(trace["y"], [1, 2, 3, 4, np.nan, 5, np.nan, 6, 7])
    assert np.flatnonzero(trace["marker"]["size"]).tolist() == [5]


def test_a_gap_in_a_long_timeline_survives_thinning():
    x = np.r_[:50_001, 90_000:140_000]
    assert np.isnan(charts.timeline("", {"signal": (x, x)}).traces[0]["y"]).sum() == 1


def test_a_span_keeps_its_colour_whatever_else_is_drawn_and_is_in_the_legend():
    line, both = {"score": ([0, 1], [0, 1])}, {charts.LABEL: [(0, 1)], charts.ALERT: [(0, 1)]}
    label, alert = charts.lines("", line, spans=both).layout["shapes"]
    false_alert = charts.lines("", line, spans={charts.ALERT: [(0, 1)], charts.LABEL: []})
    assert false_alert.layout["shapes"] == [alert]
    assert alert["fillcolor"] != label["fillcolor"]
    assert [each["name"] for each in false_alert.traces] == ["score", charts.ALERT, charts.LABEL]
