"""The table that the other readers build on."""

import numpy as np
import pytest

from ethanose.errors import EthanoseError
from ethanose.tables import grid
from ethanose.tables.table import read_table


@pytest.fixture
def table(tmp_path):
    def read(*lines, **how):
        (tmp_path / "a.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_table(tmp_path / "a.csv", **how)

    return read


def test_names_are_plain_and_distinct(table):
    read = table('"Time (s)";"X (m/s^2)";;Speed;speed', "0;1,5E-2;;1;2")
    assert read.columns == ["time_s", "x_m_s_2", "column3", "speed", "speed_2"]
    assert read.find("nothing", "TIME S") == "time_s"
    assert read.numbers("x_m_s_2").tolist() == [0.015]
    with pytest.raises(EthanoseError, match="no column named y; its columns are time_s"):
        read.require("y")


def test_a_table_of_words_alone_has_its_header_first(table):
    read = table("People", "", "person,arm", "ann,placebo", "bo,treatment")
    assert (read.text("person"), read.lines.tolist()) == (["ann", "bo"], [4, 5])


def test_without_a_header_every_row_is_kept(table):
    read = table("1645449146.0, IBI", "20.5,0.54", header=False)
    assert read.numbers("column1").tolist() == [1645449146, 20.5]


def test_lines_are_counted_through_breaks_inside_quotes(table, monkeypatch):
    monkeypatch.setattr(grid, "_BLOCK", 7)
    read = table("n,note", '1,"two', 'lines, ""so"""', "", "2,x", "oops,y", "3,z")
    assert read.text("note")[0] == 'two\nlines, "so"'
    with pytest.raises(EthanoseError, match="line 6: 'oops' in n is not a number"):
        read.numbers("n")


def test_numbers_are_read_as_people_type_them(table):
    cells = ["1\xa0234.5", "\u22122", "(3.5)", "4-", "\uff15", "-", "n/a", "6e0"]
    numbers = table("id\tn", *(f"1\t{cell}" for cell in cells)).numbers("n")
    np.testing.assert_array_equal(numbers, [1234.5, -2, -3.5, -4, 5, np.nan, np.nan, 6])


def test_a_row_of_units_joins_the_headings_that_lack_them(table):
    read = table("Time,speed_kmh,y_m_s2,throttle", "s,km/h,m/s^2,%", "0,40,1,20", "1,41,1,21")
    assert (read.columns, len(read)) == (["time_s", "speed_kmh", "y_m_s2", "throttle_pct"], 2)
