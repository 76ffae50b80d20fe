"""Notifications through the real Apprise, to servers on loopback."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, nullcontext
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest

from ethanose.notifying import notifier as module
from ethanose.notifying.notifier import MOST_PROCESSES, Notifier, Status
from support.broker import wait_for
from support.destinations import SECRET, Mailbox, Webhook, notify_file
from support.fleet_messages import alert, at, state

LASTING = "Lasting alcohol vapour in van-1"


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(module, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(module, "REREAD_S", 0.05)


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


def idle(notifier):
    return not any(each.waiting for each in notifier.statuses())


def test_each_destination_gets_an_alert_once_with_its_link_and_as_text(tmp_path, webhook):
    lasting = alert(kind="sustained", strongest=("<b>boot</b>",))
    with Mailbox() as mailbox:
        urls = notify_file(tmp_path, webhook.start(), mailbox.start().url + "&format=html")
        for _start in range(2):
            with Notifier(urls, tmp_path, link=lambda *ids: "https://x/{}/{}".format(*ids)) as told:
                for each in alert(), lasting, lasting, alert(kind="cleared", reason="interrupted"):
                    told.alert(each)
                wait_for(lambda: idle(told))
    assert webhook.titles == mailbox.titles == [LASTING]
    assert webhook.got[0][1].endswith("\nhttps://x/van-1/e1")
    assert "&lt;b&gt;boot" in mailbox.html[0]


def test_a_failing_destination_shows_holds_up_no_other_and_catches_up(tmp_path, webhook, caplog):
    webhook.answer = lambda _: 401
    with Webhook() as good:
        urls = notify_file(tmp_path, webhook.start(), good.start())
        with Notifier(urls, tmp_path) as told:
            told.alert(alert(kind="sustained"))
            wait_for(lambda: good.got and told.problem)
            assert told.problem.startswith("notifications to line 1 (json) fail: it refused the")
            as_doctor_sees_it = Notifier(urls, tmp_path).statuses()[0]
            assert "HTTP 401" in as_doctor_sees_it.problem and as_doctor_sees_it.waiting == 1
            webhook.answer = lambda _: 200
            wait_for(lambda: not told.problem)
    assert webhook.titles == good.titles == [LASTING]
    assert "HTTP 401" in caplog.text and SECRET not in caplog.text
    assert SECRET.encode() not in (tmp_path / "notifications.sqlite").read_bytes()


def test_a_mistyped_url_shows_before_any_alert_and_its_correction_gets_what_waits(
    tmp_path, webhook
):
    with Notifier(notify_file(tmp_path, f"jsno://{SECRET}"), tmp_path) as told:
        assert "line 1 (jsno) fail: Apprise cannot use this URL" in wait_for(lambda: told.problem)
        told.alert(alert(kind="sustained"))
        notify_file(tmp_path, webhook.start())
        wait_for(lambda: webhook.got and not told.problem)


def test_a_missing_file_shows_and_what_happens_meanwhile_is_kept(tmp_path, webhook):
    with Notifier(tmp_path / "notify.txt", tmp_path) as told:
        told.alert(alert(kind="sustained"))
        assert "cannot be read" in told.problem == told.statuses()[0].problem
        notify_file(tmp_path, webhook.start())
        wait_for(lambda: webhook.got)


def test_an_unforeseen_error_shows_and_does_not_end_the_sending(tmp_path, webhook, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(module, "Sender", Mock(side_effect=RuntimeError(SECRET)))
        told = Notifier(notify_file(tmp_path, webhook.start()), tmp_path).start()
        told.alert(alert(kind="sustained"))
        assert wait_for(lambda: told.problem).endswith("fail: RuntimeError")
    with closing(told):
        wait_for(lambda: webhook.got)


def test_a_service_that_hangs_does_not_hold_up_a_stop(tmp_path, webhook, monkeypatch):
    monkeypatch.setattr(module, "CLOSE_S", 0.1)
    reached, released = threading.Event(), threading.Event()
    webhook.answer = lambda _: reached.set() or (released.wait(120) and 500)
    before = set(psutil.Process().children())
    with Notifier(notify_file(tmp_path, webhook.start()), tmp_path) as told:
        told.alert(alert(kind="sustained"))
        assert reached.wait(60)
    wait_for(lambda: set(psutil.Process().children()) <= before, 15)
    released.set()
    assert told.statuses() == [Status("line 1 (json)", None, waiting=1)]


def test_blindness_is_told_once_it_has_lasted_and_once_a_day(tmp_path):
    told = Notifier(notify_file(tmp_path, "json://127.0.0.1:1"), tmp_path)

    def waiting_after(name, for_s, day=0):
        told.state(state(state=name, since_s=300.0, time_s=300.0 + for_s, time=at(day * 86_400)))
        return told.statuses()[0].waiting

    assert [waiting_after("clear", 100), waiting_after("fault", 25)] == [0, 0]
    assert [waiting_after("fault", for_s) for for_s in (30, 500)] == [1, 1]
    assert waiting_after("fault", 30, day=1) == 2


def test_fetched_history_is_not_told_but_a_late_or_a_missed_alert_is(tmp_path):
    told = Notifier(notify_file(tmp_path, "json://127.0.0.1:1"), tmp_path)

    def waiting_after(exposure, ago_s, resent):
        time_ = at(time.time() - ago_s)
        told.alert(alert(kind="sustained", exposure=exposure, time=time_, resent=resent))
        return told.statuses()[0].waiting

    assert waiting_after("history", 3600, resent=True) == 0
    assert waiting_after("late", 3600, resent=False) == 1
    assert waiting_after("missed", 0, resent=True) == 2


def test_an_overdue_unit_is_told_once_for_each_absence(tmp_path):
    urls = notify_file(tmp_path, "json://127.0.0.1:1")
    for seen_s in 1e9, 1e9, 2e9:
        Notifier(urls, tmp_path).overdue("van-1", seen_s)
    assert Notifier(urls, tmp_path).statuses()[0].waiting == 2


def test_the_test_command_says_how_each_destination_went(tmp_path, cli, webhook):
    with Mailbox() as down:
        result = cli("notify", "test", notify_file(tmp_path, webhook.start(), down))
    assert result.exit_code == 1
    assert result.output.splitlines() == [
        "line 1 (json): sent",
        "line 2 (mailto): failed, as it cannot be reached; check the URL and the network",
    ]
    assert webhook.titles == ["Ethanose test"]
    assert "holds no URL" in cli("notify", "test", notify_file(tmp_path, "# none")).output


def test_a_test_from_the_page_records_its_result(tmp_path, webhook):
    told = Notifier(notify_file(tmp_path, webhook), tmp_path)
    assert "cannot be reached" in told.test()[0].problem
    webhook.start()
    assert told.test() == [Status("line 1 (json)", None)]


# It raises one alert each time that it is started, as a unit would, and says when that is done.
PROGRAM = """
import sys, time
from pathlib import Path
from ethanose.notifying.notifier import Notifier
from support.fleet_messages import alert

with Notifier(Path("notify.txt"), Path()) as told:
    told.alert(alert(f"van-{sys.argv[1]}", "sustained"))
    print("apprise" in sys.modules, flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("kills", [3, pytest.param(50, marks=pytest.mark.soak)])
def test_every_notification_arrives_after_an_outage_and_kills(tmp_path, webhook, kills):
    chance, down = random.Random(1), kills // 5 + 1
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}

    def run_and_kill(number, until):
        command = [sys.executable, "-c", PROGRAM, str(number)]
        how = {"cwd": tmp_path, "env": environment, "start_new_session": True}
        with subprocess.Popen(command, stdout=subprocess.PIPE, **how) as process:
            try:
                assert process.stdout.readline() == b"False\n"
                until()
            finally:
                os.killpg(process.pid, signal.SIGKILL)

    def at_any_moment():
        """Half of the kills are aimed at the moment when a notification is being taken."""
        before = len(webhook.got)
        if chance.random() < 0.5:
            wait_for(lambda: len(webhook.got) > before)
        else:
            time.sleep(chance.uniform(0, 1))

    with Mailbox() as mailbox:
        urls = notify_file(tmp_path, webhook, mailbox)
        for number in range(down):
            run_and_kill(number, lambda: wait_for(lambda: Notifier(urls, tmp_path).problem))
        webhook.start(), mailbox.start()
        for number in range(down, down + kills):
            run_and_kill(number, at_any_moment)
        with Notifier(urls, tmp_path) as told:
            wait_for(lambda: idle(told), 300)
    wanted = {f"Lasting alcohol vapour in van-{number}" for number in range(down + kills)}
    for server in webhook, mailbox:
        assert set(server.titles) == wanted
        # A kill between a delivery and the note of it repeats that one notification, and no more.
        assert len(server.titles) - len(wanted) <= kills
        print(f"{type(server).__name__}: {len(wanted)} arrived, {len(server.titles)} with repeats")


@pytest.mark.parametrize("as_a_test", [False, True])
def test_many_destinations_take_turns_so_that_they_fit_in_memory(tmp_path, monkeypatch, as_a_test):
    running, counts, full = set(), [], threading.Event()

    class Counted(nullcontext):
        def __enter__(self):
            running.add(self)
            counts.append(len(running))
            if len(running) >= MOST_PROCESSES:
                full.set()
            return self

        def send(self, notice):
            assert full.wait(60)
            time.sleep(0.02)

        def __exit__(self, *_):
            running.remove(self)

    monkeypatch.setattr(module, "Sender", Counted)
    told = Notifier(notify_file(tmp_path, *(f"json://host/{n}" for n in range(12))), tmp_path)
    if as_a_test:
        told.test()
    else:
        told.alert(alert(kind="sustained"))
        with told:
            wait_for(lambda: idle(told))
    assert (len(counts), max(counts), told.problem) == (12, MOST_PROCESSES, None)
