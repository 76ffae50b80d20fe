"""Each cure that a refusal advises gives the right data when it is followed."""

import ast
import re
import sys
from pathlib import Path

import pytest

from ethanose import recordings
from ethanose.errors import EthanoseError
from ethanose.recordings import hints
from ethanose.recordings.dataset import read_dataset
from ethanose.recordings.reader import read_recording

COUNTS = {"a": [200, 210]}

# The file's lines; the options given; the cure as advised, or with its blanks filled in; and the
# readings that must come of it, a second apart.
CURES = [
    ("a 200 210", "", "--rate 1", COUNTS),
    ("tick,a 0,200 1,210", "", "--time tick", COUNTS),
    ("200,1.5 210,1.6", "", "--columns a,- --rate 1", COUNTS),
    ("10:00:00,21,200 10:00:01,21,210", "", "--columns time,-,a", COUNTS),
    ("time,a 0,200 1000,210", "", "--time-unit ms", COUNTS),
    ("time,a 1,200 1,210 1,", "", "--rate 1", COUNTS),
    ("t,a 03/04/2026T23:59:59,200 04/04/2026T00:00:00,210", "", "--day-first", COUNTS),
    ("t,a 04/03/2026T23:59:59,200 04/04/2026T00:00:00,210", "", "--month-first", COUNTS),
    ("t,a 0,1.5 1,1.6", "", "--unit v", {"a_v": [1.5, 1.6]}),
    ("t,a 0,2400 1,2800", "", "--bits 12", {"a": [600, 700]}),
    ("t,a,b 0,2400,21.5 1,2800,21.6", "--unit counts", "--bits 12", {"a": [600, 700]}),
    ("t,a 0,2400 1,2800", "", "--unit mv", {"a_v": [2.4, 2.8]}),
    ("t,a 0,2400 1,2800", "--unit v", "--unit mv", {"a_v": [2.4, 2.8]}),
    ("t,a,b(VDC) 0,10.5,0.4 1,10.6,0.5", "--unit kohm", "--sensors a", {"a_kohm": [10.5, 10.6]}),
    ("t,mq3,fan 0,1.5,900 1,1.6,800", "", "--sensors mq3 --unit v", {"mq3_v": [1.5, 1.6]}),
    (
        "t,r,raw 0,9.5,200 1,9.6,210",
        "--unit kohm",
        "--sensors r --unit kohm",
        {"r_kohm": [9.5, 9.6]},
    ),
    ("t,a_v,a_kohm 0,1,9 1,2,8", "--sensors a", "--sensors a_v", {"a_v": [1, 2]}),
    ("t,status 0,200 1,210", "", "--sensors status --names a", COUNTS),
    (
        "t,r(mV),r(mV) 0,500,700 1,600,800",
        "",
        "--columns t,a_r_mv,b_r_mv",
        {"a_r_v": [0.5, 0.6], "b_r_v": [0.7, 0.8]},
    ),
    (
        "t,alcohol,a 0,400,200 1,410,210",
        "",
        "--columns t,alcohol_level,a",
        {"alcohol_level": [400, 410]} | COUNTS,
    ),
    ("t,a,alcohol 0,200,no 1,210,wine", "", "--alcohol wine", COUNTS | {"alcohol": [0, 1]}),
    ("t,car,a 0,x,200 0,y,500 1,x,210 1,y,510", "", "--split car", COUNTS),
    ("t,run,a 0,p,200 1,p,210 0,q,5 1,q,6 0,r,7 1,r,8 0,s,7 1,s,8", "", "--split run", COUNTS),
]


def columns(path):
    header, *rows = (line.split(",") for line in path.read_text().splitlines())
    return {name: [float(row[at]) for row in rows if row[at]] for at, name in enumerate(header)}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(lines, name="log.txt"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(lines.replace(" ", "\n") + "\n")
    return name


def advised(refusal):
    return re.search(r"`ethanose import ([^`]*)`", str(refusal.value))[1]


@pytest.mark.parametrize(("lines", "given", "cure", "expected"), CURES)
def test_an_advised_option_gives_the_right_data(cli, lines, given, cure, expected):
    refusal = cli("import", save(lines), *given.split())
    assert refusal.exit_code == 1
    assert cure.split()[0] in refusal.output
    if cure.startswith(("--split car", "--columns t,", "--sensors r")):  # advised in full
        assert f"`ethanose import {cure}`" in refusal.output
    cli("import", "log.txt", *given.split(), *cure.split(), "--out", "set")
    first = min(path for path in Path("set").iterdir() if path.name != "recordings.csv")
    assert columns(first) == {"time_s": [0, 1]} | expected


def test_advised_names_keep_the_sensors_that_already_have_one(cli):
    save("t,ch1,spare 0,200,300 1,210,310")
    with pytest.raises(EthanoseError) as refusal:
        read_recording("log.txt", ["ch0", "ch1"])
    cli("import", "log.txt", *advised(refusal).split(), "--out", "a.csv")
    assert read_recording("a.csv", ["ch0", "ch1"]).samples.values[0].tolist() == [300, 200]
    with pytest.raises(EthanoseError, match="train a model on its own sensors"):
        read_recording("log.txt", ["ch0", "ch1", "ch2"])


def test_every_refusal_that_advises_an_option_is_among_those_tested(cli, monkeypatch):
    calls = {
        (path.name, node.lineno)
        for path in Path(recordings.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "unsettled"
    }

    def noting_its_caller(message):
        caller = sys._getframe(2)
        calls.discard((Path(caller.f_code.co_filename).name, caller.f_lineno))
        return EthanoseError(message)

    assert len(calls) > 10
    monkeypatch.setattr(hints, "EthanoseError", noting_its_caller)
    for lines, given, *_ in [*CURES, ("t,b 0,200 1,210", "--sensors a")]:
        cli("import", save(lines), *given.split())
    assert not calls


def test_a_restart_is_parted_as_advised(cli):
    with pytest.raises(EthanoseError) as refusal:
        read_recording(save("time_s,a 0,200 1,210 0,300 1,310"))
    cli("import", "log.txt", *advised(refusal).split())
    assert columns(Path("FOLDER/log-2.csv")) == {"time_s": [0, 1], "a": [300, 310]}


def test_a_file_with_other_sensors_joins_a_data_set_as_advised(cli):
    save("t,a 0,200 1,210", "clean/1.csv")
    with pytest.raises(EthanoseError) as refusal:
        read_dataset(Path(save("t,x,y 0,100,300 1,110,310", "clean/2.csv")).parents[1])
    Path("clean/2.csv").rename("2.old")
    cure = advised(refusal).replace("NAME,NAME,...", "y")
    cli("import", "2.old", *cure.split(), "--out", "clean")
    assert read_dataset(".")[1].samples.values.tolist() == [[300], [310]]


def test_a_unit_that_the_file_states_needs_no_option(cli):
    assert "leave out --unit" in cli("import", save("t,a_mv 0,500 1,600"), "--unit", "v").output
    cli("import", "log.txt", "--columns", "t,b", "--out", "a.csv")
    assert columns(Path("a.csv"))["b_v"] == [0.5, 0.6]
