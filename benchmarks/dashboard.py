"""The dashboard with 5,000 units, through Mosquitto, on one core, read in Chromium.

    python benchmarks/dashboard.py

Every unit's traces are filled first, so that memory is at its ceiling. Then each unit sends a
window every 5 s and its state every minute, with five alerts a second, each sent twice. An alert
is timed from its publication until the fleet page, the dearest to draw, counts it. The peer is the
least that a subscriber can do: paho and json.loads. One connection carries all units' messages.
Needs Linux, Mosquitto and Chromium.
"""

import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx2
import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from ethanose.dashboard.fleet.traces import MOST_WINDOWS
from ethanose.messaging import topics
from ethanose.messaging.client import Client
from ethanose.progress import track

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.broker import Mosquitto, wait_for
from support.fleet_messages import alert, state, window, wire

UNITS = [f"van-{number}" for number in range(5000)]
FILLED_WINDOWS = MOST_WINDOWS
SECONDS, STEPS_A_SECOND, ALERTS_A_SECOND = 60, 100, 5
PEER = """
import json, sys, paho.mqtt.client as paho
client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
client.on_message = lambda client, _, message: json.loads(message.payload)
client.on_subscribe = lambda *_: print(flush=True)
client.connect("127.0.0.1", int(sys.argv[1]))
client.subscribe([(f"ethanose/+/{leaf}", 0) for leaf in ("windows", "state", "alerts")])
client.loop_forever()
"""
WATCH_COUNT = """
window.shown = [];
new MutationObserver(() => {
  const count = Number(document.querySelector(".count")?.textContent.replace(",", "") ?? 0);
  while (shown.length < count) shown.push(Date.now() / 1000);
}).observe(document.body, {subtree: true, childList: true, characterData: true});
"""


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


def fill(cars, web):
    """Send fifteen minutes of windows as fast as the dashboard takes them."""
    for unit in UNITS:
        cars.publish(topics.status(unit), topics.ONLINE, retain=True)
    for turn in track(range(FILLED_WINDOWS), "Filling the traces"):
        for unit in UNITS:
            cars.publish(*wire(window(unit, time_s=5.0 * turn)))
        while received(web) < (turn + 1) * len(UNITS):
            time.sleep(0.15)
    for unit in UNITS:
        cars.publish(*wire(state(unit)), retain=True)
    sent = (FILLED_WINDOWS + 2) * len(UNITS)
    wait_for(lambda: received(web) == sent)
    return sent


def drive(cars):
    """Return the number of messages sent, and when each alert was."""
    sent, alerts_s, began = 0, [], time.monotonic()
    each_step = len(UNITS) // 5 // STEPS_A_SECOND
    for step in track(range(SECONDS * STEPS_A_SECOND), "Driving"):
        time.sleep(max(began + step / STEPS_A_SECOND - time.monotonic(), 0))
        for number in range(step * each_step, (step + 1) * each_step):
            turn, index = divmod(number, len(UNITS))
            cars.publish(*wire(window(UNITS[index], time_s=5.0 * (FILLED_WINDOWS + turn))))
            if heartbeat := (turn + index) % 12 == 0:
                cars.publish(*wire(state(UNITS[index])), retain=True)
            sent += 1 + heartbeat
        if step % (STEPS_A_SECOND // ALERTS_A_SECOND) == 0:
            message = wire(alert(UNITS[step * 7 % len(UNITS)], exposure=f"e{step}"))
            alerts_s.append(time.time())
            cars.deliver(*message)
            cars.deliver(*message)
            sent += 2
    return sent, alerts_s


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        binary = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
        server = stack.enter_context(Mosquitto(binary, folder))
        options = "--broker", server.url, "--port", 0, "--state-dir", folder
        dashboard, line = on_one_core(stack, "-m", "ethanose", "dashboard", *options)
        url = re.search(r"http://\S+", line)[0]
        web = stack.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=60))
        wait_for(lambda: 'id="broker"' not in web.get("/").text)
        cars = stack.enter_context(Client(server.broker, "cars"))
        cars.require_connection()

        before_s = cpu_s(dashboard)
        filled = fill(cars, web)
        most_a_second = filled / (cpu_s(dashboard) - before_s)

        peer, _ = on_one_core(stack, "-c", PEER, server.port)
        chromium = stack.enter_context(sync_playwright()).chromium
        page = chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        page.evaluate(f"() => {{ {WATCH_COUNT} }}")
        before = {process: cpu_s(process) for process in (dashboard, peer)}
        sent, alerts_s = drive(cars)
        load = {process: (cpu_s(process) - then) / SECONDS for process, then in before.items()}
        time.sleep(3)
        shown_s = page.evaluate("shown")
        delays_ms = 1000 * (np.array(shown_s) - alerts_s[: len(shown_s)])
        stored = list(csv.DictReader(web.get("/alerts.csv").text.splitlines()))

        print(f"{len(UNITS):,} units, {sent / SECONDS:,.0f} messages a second for {SECONDS} s")
        print(f"{'':24}{'of one core':>12}{'peak MB':>9}")
        for name, process in ("dashboard, page open", dashboard), ("paho and json.loads", peer):
            print(f"{name:24}{load[process]:>12.1%}{peak_mb(process):>9.0f}")
        print(f"messages: {sent:,} sent, {received(web) - filled:,} received")
        print(f"alerts: {len(alerts_s)} sent twice, {len(stored)} stored, {len(shown_s)} shown")
        median, worst = np.percentile(delays_ms, [50, 99])
        print(f"alert to page: median {median:.0f} ms, 99th percentile {worst:.0f} ms")
        print(f"flat out: {most_a_second:,.0f} windows a second of CPU")
        for address in "/", "/?search=van-42", "/units/van-7", "/alerts", "/api/units":
            best_s = min(web.get(address).elapsed.total_seconds() for _ in range(5))
            print(f"GET {address}: {1000 * best_s:.0f} ms")


if __name__ == "__main__":
    main()
