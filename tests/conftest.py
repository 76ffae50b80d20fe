"""Fixtures for every test."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from ethanose.cli import main
from support.broker import mosquitto  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public recordings beside the checkout; the test skips without it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the public recordings are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def program():
    """`program(name)` gives its path. A missing one skips the test, or fails it in .ci/run."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")
        if path is None:
            stop = pytest.fail if os.environ.get("ETHANOSE_NO_SKIPS") else pytest.skip
            stop(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="session")
def cli():
    """`cli("replay", path)` runs `ethanose` in this process and returns click's result."""
    return lambda *words, **how: CliRunner().invoke(
        main, [str(word) for word in words], catch_exceptions=False, **how
    )
