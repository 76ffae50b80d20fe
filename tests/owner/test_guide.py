"""The installation guide's own commands, in order, on a made-up starter build."""

import math
import re
import shlex
import socket
import time
from contextlib import closing

import pytest

from ethanose.unit import settings as settings_module
from ethanose.unit.settings import EXAMPLE_FILE, load_settings
from support.bench import Bench
from support.broker import wait_for
from support.destinations import Webhook
from support.manual import ROOT

pytestmark = pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets")

GUIDE = (ROOT / "docs/install.md").read_text(encoding="utf-8")
STEPS = re.findall(r"(?ms)^## \d+\. .*?(?=^## )", GUIDE)
COMMANDS = [
    shlex.split(line) for step in STEPS for line in re.findall(r"(?m)^sudo ethanose (.*)", step)
]


def test_it_has_at_most_ten_steps():
    assert 0 < len(STEPS) <= 10


def test_its_commands_lead_from_a_fresh_install_to_a_wipe_that_reaches_the_phone(
    cli, tmp_path, monkeypatch
):
    installed = tmp_path / "ethanose.toml"
    example = EXAMPLE_FILE.read_text(encoding="utf-8")
    installed.write_text(example.replace("/var/lib/ethanose", "s"), encoding="utf-8")
    monkeypatch.setattr(settings_module, "SYSTEM_FILE", installed)
    setup, *checks = COMMANDS
    with closing(Bench("iio", tmp_path, monkeypatch)) as bench, Webhook().start() as phone:
        said = cli(*setup, input="\n" * 7 + f"{phone.url}\n\n")
        assert said.exit_code == 0 and len(phone.got) == 1, said.output

        rows, wiped_s = bench.air("clean", duration_s=7200), []

        def counts_at(time_s):
            time.sleep(0.002)  # or the commands could not keep up
            if not wiped_s and unit.state().test:
                wiped_s.append(time_s)
            ratio = 1 + 9 * -math.expm1((wiped_s[0] - time_s) / 25) if wiped_s else 1
            first, second = rows[min(int(2 * time_s), len(rows) - 1)]
            return [first * ratio, second * ratio**0.8]

        unit = bench.unit(load_settings(), counts_at)
        with unit.in_background():
            for words in checks:
                said = cli(*words)
                assert said.exit_code == 0, said.output
            wait_for(lambda: unit.state().last_swab and len(phone.got) > 1)
