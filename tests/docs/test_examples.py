"""What the pages show really runs.

Blocks fenced as `sh` or `python` are run as written, in order, in an empty folder for each page.
Fence one as `bash` if it needs root, hardware, a broker or the checkout, or never ends. Its
commands, and those within sentences, are only parsed.
"""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from contextlib import suppress

import click
import pytest

from ethanose.cli import main, train
from ethanose.unit.settings import load_settings
from support.broker import Listener, wait_for
from support.manual import PAGES, blocks, tokens

PROGRAMS = {"ethanose": main, "train-ga": train.command}
COMMAND = re.compile(r"(?:sudo )?((?:ethanose|train-ga) .*)")
SLOW = {"docs/dashboard.md", "docs/driving.md", "docs/gait.md", "docs/watch.md"}
SUBSCRIBER = "docs/mqtt.md"  # its script is given a broker, below


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.soak] * (page in SLOW))
        for page in PAGES
        if blocks(page, "sh", "python") and page != SUBSCRIBER
    ],
)
def test_a_reader_runs_the_page_from_top_to_bottom(page, program, tmp_path):
    runners = {"sh": [program("sh"), "-e"], "python": [sys.executable]}
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    for language, text in blocks(page, *runners):
        done = subprocess.run(
            [*runners[language], "-c", text],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, f"{text}\n{done.stdout}{done.stderr}"


def parse(line):
    """Raise what click would at an unknown command, an unknown option or a bad value."""
    name, *words = shlex.split(line, comments=True)
    command = PROGRAMS[name]
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        _, command, words = command.resolve_command(click.Context(command), words)
    if words or not isinstance(command, click.Group):
        with suppress(click.exceptions.Exit):  # --help
            command.make_context(name, words)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_on_the_page_exists_with_those_options(page):
    for _, text in blocks(page, "sh", "bash"):
        for line in text.replace("\\\n", " ").splitlines():
            if found := COMMAND.match(line):
                parse(found[1])
    for span in tokens(page, "code_inline"):
        if found := COMMAND.match(span.content):
            with suppress(click.MissingParameter):  # a sentence may name a command alone
                parse(found[1])


@pytest.mark.parametrize("words", ["docter", "watch score --sobre", "record claen"])
def test_a_misspelt_command_would_be_noticed(words):
    with pytest.raises(click.UsageError, match=words.split()[-1]):
        parse(f"ethanose {words}")


@pytest.mark.parametrize("page", PAGES)
def test_no_command_hides_in_a_block_without_a_language(page):
    bare = [each for each in tokens(page, "code_block", "fence") if not each.info]
    assert not [each.content for each in bare if COMMAND.match(each.content)]


@pytest.mark.parametrize("page", ["docs/broker.md", "docs/unit.md"])
def test_the_settings_shown_are_accepted(page, tmp_path):
    ((_, text),) = blocks(page, "toml")
    (tmp_path / "ethanose.toml").write_text(text, encoding="utf-8")
    assert load_settings(tmp_path / "ethanose.toml").broker.username == "van-1"


def test_the_subscribers_script_prints_the_alert_that_the_page_shows(mosquitto):
    ((_, alert),), ((_, script),) = blocks(SUBSCRIBER, "json"), blocks(SUBSCRIBER, "python")
    script = script.replace("mqtt://127.0.0.1", mosquitto.url).replace("time.sleep(60)", "wait()")
    printed = []

    def wait():
        with Listener(mosquitto.broker) as car:
            car.client.deliver("ethanose/van-1/alerts", alert.encode()).result(60)
        wait_for(lambda: printed)

    exec(script, {"wait": wait, "print": lambda *words: printed.append(words)})
    assert printed == [("van-1", "cleared", 4.02)]
