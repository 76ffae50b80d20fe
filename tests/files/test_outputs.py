"""An output never takes the place of an input or of another output."""

import os
from pathlib import Path

import pytest

from ethanose.errors import EthanoseError
from ethanose.files import check_outputs


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "walks/breath.csv", "walks/old.html", "raw/far.csv", "raw/other.csv", "g.model":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    Path("walks/near.csv").symlink_to(tmp_path / "raw/far.csv")
    Path("shortcut").symlink_to("walks")


@pytest.mark.parametrize(
    ("outputs", "said"),
    [
        (["new.model", "walks/../New.model"], "two outputs"),
        (["raw/../g.model"], "reads that file"),
        (["walks/breath.csv"], "is part of walks"),
        (["shortcut/breath.csv"], "is part of walks"),
        (["walks/near.csv"], "is part of walks"),
        (["raw/far.csv"], "is part of walks"),
        (["raw"], "is a folder"),
        (["g.model/new/page.html"], "g.model is a file"),
    ],
)
def test_an_output_that_would_destroy_something_is_refused(outputs, said):
    with pytest.raises(EthanoseError, match=said):
        check_outputs(map(Path, outputs), [Path("walks"), None, Path("g.model")])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_file_never_takes_the_place_of_a_pipe_or_a_device():
    os.mkfifo("pipe")
    with pytest.raises(EthanoseError, match="a device or a pipe"):
        check_outputs([Path("pipe")])


def test_new_files_and_earlier_results_may_be_written():
    outputs = map(Path, ["walks/old.html", "walks/new.model", "raw/other.csv"])
    assert check_outputs([*outputs, None], [Path("walks"), Path("gone")]) is None
