"""A folder of recordings, with labels and groups."""

import pytest

from ethanose.errors import EthanoseError
from ethanose.recordings.dataset import read_dataset

PLAIN = "time_s,a,b\n0,200,300\n1,201,301\n"
LABELLED = "time_s,a,b,alcohol\n0,200,300,0\n1,201,301,1\n"


@pytest.fixture
def folder(tmp_path):
    def fill(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path

    return fill


def summary(recordings):
    return [(each.alcohol.tolist(), each.group) for each in recordings]


def test_labels_come_from_folders_or_rows_and_each_file_is_a_group(folder):
    files = {"Alcohol/x.csv": PLAIN, "clean/x.csv": PLAIN, "y.CSV": LABELLED}
    assert summary(read_dataset(folder(files))) == [
        ([True, True], "Alcohol/x.csv"),
        ([False, False], "clean/x.csv"),
        ([False, True], "y.CSV"),
    ]


def test_an_index_saved_by_a_spreadsheet_gives_labels_and_groups(folder):
    index = (
        "\ufeffMy drives;;\n;;\nFile;Alcohol;Group\nday\\One.csv;Yes;Monday\n;;\ntwo;no;monday \n"
    )
    files = {"Recordings.csv": index, "day/one.csv": PLAIN, "two.csv": PLAIN}
    assert summary(read_dataset(folder(files))) == [
        ([True, True], "Monday"),
        ([False, False], "Monday"),
    ]


def test_an_index_with_remarks_on_some_rows_loses_no_row(folder):
    index = "file,alcohol,group,note\n1.csv,1,7\n2.csv,0,8,windy, cold\n3.csv,0\n"
    files = {"recordings.csv": index} | dict.fromkeys(["1.csv", "2.csv", "3.csv"], PLAIN)
    assert [each.group for each in read_dataset(folder(files))] == ["7", "8", "3.csv"]


def test_the_power_ons_of_one_file_are_held_out_together(folder):
    recordings = read_dataset(folder({"clean/x.csv": PLAIN + "0,202,302\n1,203,303\n"}))
    assert [each.group for each in recordings] == ["clean/x.csv"] * 2


def test_reports_models_and_hidden_files_are_not_recordings(folder):
    others = ["model.json", "model.html", "README.txt", "._x.csv", ".old/x.csv", "~$x.xlsx"]
    assert len(read_dataset(folder({"x.csv": LABELLED} | dict.fromkeys(others, "?")))) == 1


def test_sensors_in_another_order_are_put_in_one(folder):
    files = {"clean/1.csv": PLAIN, "clean/2.csv": "B,time_s,A\n300,0,200\n301,1,201\n"}
    first, second = read_dataset(folder(files))
    assert second.sensors == first.sensors
    assert second.samples.values.tolist() == first.samples.values.tolist()


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "holds no recordings"),
        ({"x.csv": PLAIN}, r"x\.csv: has no label; move it"),
        ({"clean/x.csv": LABELLED}, "disagree"),
        ({"clean/x.csv": PLAIN, "clean/y.csv": "time_s,a\n0,200\n"}, r"y\.csv: has the sensors a,"),
        ({"x.csv": LABELLED, "recordings.csv": "file,alcohol\nz.csv,1\n"}, r"line 2: 'z\.csv' is"),
        ({"x.csv": PLAIN, "recordings.csv": "file,alcohol\nx.csv,maybe\n"}, "line 2: 'maybe'"),
        (
            dict.fromkeys(["x.csv", "y.csv", "z.csv"], PLAIN)
            | {"recordings.csv": "file,alcohol,group\nx.csv,maybe,a\ny.csv,0,b\nz.csv,1,c\n"},
            "line 2: 'maybe'",
        ),
        ({"x.csv": PLAIN, "recordings.csv": "file,alcohol\nx.csv,-\n"}, "line 2: '-'.*yes or no"),
        ({"x.csv": PLAIN, "recordings.csv": "file,alcohol\nx.csv,1\nx.csv,0\n"}, "line 3.*above"),
        ({"x.csv": PLAIN, "recordings.csv": "?", "recordings.tsv": "?"}, "keep one"),
    ],
)
def test_a_faulty_data_set_gets_one_line_with_the_file_and_the_cure(folder, files, said):
    with pytest.raises(EthanoseError, match=said):
        read_dataset(folder(files))
