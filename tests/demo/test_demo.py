"""`ethanose demo` as its user runs it."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2
import pytest

from ethanose.messaging import payloads
from support.broker import wait_for

COMMAND = [sys.executable, "-m", "ethanose", "demo", "--speed", "100"]


@pytest.fixture
def sandbox():
    """Arguments for a process whose every folder is the same one, which it must leave empty."""
    with tempfile.TemporaryDirectory() as folder:  # `tmp_path` is too long for a Unix socket
        folders = dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP"], folder)
        yield {"cwd": folder, "env": os.environ | folders}
        assert list(Path(folder).iterdir()) == []


def test_without_a_terminal_it_ends_after_the_alert(sandbox):
    done = subprocess.run(COMMAND, capture_output=True, text=True, **sandbox)
    assert (done.returncode, done.stderr) == (0, "")
    assert "The dashboard is at http://127.0.0.1:" in done.stdout
    alert = payloads.decode(payloads.AlertMessage, done.stdout.splitlines()[-2].encode())
    assert (alert.unit, alert.kind, alert.simulated) == ("open-drink", "raised", True)
    assert 240 < alert.time_s < 300


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminal")
def test_in_a_terminal_it_serves_four_cars_until_ctrl_c(sandbox):
    ours, theirs = os.openpty()
    with (
        subprocess.Popen(COMMAND, stdout=theirs, **sandbox) as process,
        os.fdopen(ours, encoding="utf-8") as terminal,
    ):
        os.close(theirs)
        try:
            url = next(found[0] for line in terminal if (found := re.search(r"http://\S+", line)))

            def shown():
                units = httpx2.get(f"{url}/api/units", trust_env=False, timeout=60).json()
                return {each["unit"]: (each["state"], each["unacknowledged"]) for each in units}

            assert any("hand-sanitiser/alerts" in line for line in terminal)
            units = wait_for(lambda: (units := shown())["open-drink"][1] and units)
            assert (units["clean-drive"], units["dead-sensor"]) == (("clear", 0), ("degraded", 0))
            assert (
                "time runs 100 times as fast" in httpx2.get(url, trust_env=False, timeout=60).text
            )
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 0
        finally:
            process.kill()
