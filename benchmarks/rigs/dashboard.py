"""The dashboard in a process of its own, beside Mosquitto, and what that process has used."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import psutil

from ethanose.messaging.client import RETAINED_S
from support.broker import Mosquitto, wait_for

STALLED_S = 60.0


def on_one_core(stack, *words):
    """Start Python, and return the process and the first line that it prints."""
    core = {max(os.sched_getaffinity(0))}
    process = psutil.Popen(
        [sys.executable, *map(str, words)],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, core),
    )
    stack.callback(process.wait)
    stack.callback(process.terminate)
    return process, process.stdout.readline()


def cpu_s(process):
    return sum(process.cpu_times()[:2])


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text(encoding="ascii")
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def received(web):
    return int(re.search(r'id="received">([\d,]+)', web.get("/settings").text)[1].replace(",", ""))


def catch_up(web, count):
    """Wait until the dashboard has received `count` messages. A lost window never comes again."""
    before, give_up_at = None, 0.0
    while (so_far := received(web)) < count:
        if so_far != before:
            before, give_up_at = so_far, time.monotonic() + STALLED_S
        elif time.monotonic() > give_up_at:
            sys.exit(f"The dashboard received only {so_far:,} of {count:,} messages.")
        time.sleep(0.5)  # asking more often would itself load the dashboard


def start(stack, folder):
    """Start Mosquitto and the dashboard. Returns both, and a client of the page."""
    binary = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
    server = stack.enter_context(Mosquitto(binary, folder))
    options = "--broker", server.url, "--port", 0, "--state-dir", folder
    dashboard, line = on_one_core(stack, "-m", "ethanose", "dashboard", *options)
    url = re.search(r"http://\S+", line)[0]
    web = stack.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=600))
    wait_for(lambda: 'id="broker"' not in web.get("/").text)
    time.sleep(3 * RETAINED_S)  # until the client has stopped looking for retained messages
    return server, dashboard, web
