"""The installer's list is enough for everything that is done on the Pi, and no more."""

import re
import subprocess
import sys
import tomllib
from importlib import import_module, metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ethanose.recordings.writer import write_recording
from ethanose.simulation import simulate

ROOT = Path(__file__).parents[2]
LINES = (ROOT / "systemd/requirements.txt").read_text(encoding="utf-8").splitlines()
PINNED = dict(line.split("==") for line in LINES if not line.startswith("#"))
HIDE_THEN_RUN = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
from ethanose.cli import main
main()
"""


def with_dependencies(name):
    needs = map(Requirement, metadata.requires(name) or [])
    always = (need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""}))
    return {canonicalize_name(name)}.union(*map(with_dependencies, always))


@pytest.fixture
def on_the_pi(tmp_path, monkeypatch):
    """Runs `ethanose` with every package hidden that the installer leaves out."""
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    installed = {"ethanose"}.union(*map(with_dependencies, PINNED))
    hidden = [
        module
        for module, owners in metadata.packages_distributions().items()
        if installed.isdisjoint(map(canonicalize_name, owners))
    ]
    assert {"sklearn", "scipy", "numba", "plotly"} <= set(hidden)

    def run(words):
        command = [sys.executable, "-c", HIDE_THEN_RUN, " ".join(hidden), *words.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run


def test_each_pin_is_a_version_that_the_package_accepts():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    accepted = {need.name: need.specifier for need in map(Requirement, project["dependencies"])}
    assert all(version in accepted[name] for name, version in PINNED.items())


def test_what_the_installer_imports_is_there():
    installer = (ROOT / "systemd/install.sh").read_text(encoding="utf-8")
    for module in re.search(r"'import (ethanose.*)'", installer)[1].split(", "):
        assert import_module(module)


def test_an_owner_records_calibrates_runs_and_exports_with_only_those(on_the_pi, tmp_path):
    write_recording(tmp_path / "air.csv", simulate("clean", duration_s=780))
    write_recording(tmp_path / "drink.csv", simulate("open-drink", duration_s=600))
    unit = "--model model.json --state-dir state"
    for words, expected in [
        ("--help", "doctor"),
        ("record clean --source mock:air.csv --speed 1000 --state-dir state", "clean"),
        ("calibrate recordings --out model.json", "model.json"),
        (f"run --source mock:drink.csv --speed 1000 {unit}", "raised"),
        ("export last --out drive.csv --state-dir state", "drive.csv"),
        ("replay drive.csv --model model.json", "alcohol"),
    ]:
        said = on_the_pi(words)
        assert said.returncode == 0, said.stderr
        assert expected in said.stdout + said.stderr

    said = on_the_pi(f"doctor --source serial:unplugged {unit}")
    assert "no such port" in said.stdout
    assert "Traceback" not in said.stderr
