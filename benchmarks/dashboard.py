"""The dashboard on one core: with a large fleet through Mosquitto, and with a long history.

    python benchmarks/dashboard.py [fleet [UNITS] | history [ALERTS]]

With no arguments it runs both, with 5,000 units and a million alerts. It needs Linux, Mosquitto
and Chromium.

Fleet: every unit's traces are filled first, so that memory is at its ceiling. Then each unit sends
a window every 5 s and its state every minute. Five exposures begin each second. The alert is sent
twice, five minutes of evidence and a drive's summary follow, and the unit's windows are stored for
the rest of the run. An alert is timed from its publication until the open fleet page counts it.
The peer is the least that a subscriber can do: paho and json.loads. One connection carries all.

History: a store of 5,000 units holds the alerts, three to an exposure, over 400 days. A tenth of
the exposures have a note, and a tenth wait. Each page and action is timed once. While alerts are
exported or erased, the fleet page is fetched every second, and its slowest answer is given.
"""

import csv
import re
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from rigs.dashboard import catch_up, cpu_s, on_one_core, peak_mb, received, start
from rigs.history import curve, fill_history
from rigs.sender import Sender

from ethanose.dashboard.fleet.traces import windows_kept
from ethanose.messaging import topics
from ethanose.progress import track
from support.fleet_messages import alert, state, summary, window, wire

SECONDS, STEPS_A_SECOND, ALERTS_A_SECOND = 60, 100, 5
EXPOSURE = "/units/van-7/exposures/e7"
PAGES = [
    *("/", "/?search=van-42", "/alerts", "/upkeep", "/models", "/settings", "/activity"),
    *("/units/van-7", "/units/van-7/drives", EXPOSURE, "/api/units", "/api/exposures?unit=van-7"),
    "/api/recording?unit=van-7&exposure=e7",
]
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


def report(unit):
    return wire(state(unit, telemetry_s=5.0, journal_id="journal"))


def time_request(dashboard, name, request):
    before_s = cpu_s(dashboard)
    elapsed_s = request().raise_for_status().elapsed.total_seconds()
    print(f"{name:42}{1000 * elapsed_s:6.0f} ms,{1000 * (cpu_s(dashboard) - before_s):5.0f} of CPU")


def time_pages(dashboard, web, addresses):
    for address in addresses:
        time_request(dashboard, address, partial(web.get, address))


def fill(cars, web, units):
    """Send windows until the traces are full, as fast as the dashboard takes them."""
    for unit in units:
        cars.publish(*report(unit), retain=True)
        cars.publish(topics.status(unit), topics.ONLINE, retain=True)
    for turn in track(range(windows_kept(len(units))), "Filling the traces"):
        for unit in units:
            cars.publish(*wire(window(unit, time_s=5.0 * turn)))
        catch_up(web, cars.sent - len(units))
    catch_up(web, cars.sent)


def drive(cars, units):
    """Return when each alert was sent."""
    alerts_s, exposed, began = [], {}, time.monotonic()
    each_step = len(units) // 5 // STEPS_A_SECOND
    for step in track(range(SECONDS * STEPS_A_SECOND), "Driving"):
        time.sleep(max(began + step / STEPS_A_SECOND - time.monotonic(), 0))
        for number in range(step * each_step, (step + 1) * each_step):
            turn, index = divmod(number, len(units))
            unit, time_s = units[index], 1000 + 5.0 * turn
            cars.publish(*wire(window(unit, time_s=time_s, exposure_id=exposed.get(unit))))
            if (turn + index) % 12 == 0:
                cars.publish(*report(unit), retain=True)
        if step % (STEPS_A_SECOND // ALERTS_A_SECOND) == 0:
            unit, exposure = units[len(alerts_s)], f"e{len(alerts_s)}"
            exposed[unit] = exposure
            alerts_s.append(time.time())
            raised, earlier_drive = alert(unit, exposure=exposure), summary(unit, "earlier")
            for message in raised, raised, curve(unit, exposure)[0], earlier_drive:
                cars.publish(*wire(message), qos=1)
    return alerts_s


def fleet(stack, folder, count=5000):
    units = [f"van-{number}" for number in range(count)]
    server, dashboard, web = start(stack, folder)
    cars = stack.enter_context(closing(Sender(server.port)))
    before_s, began = cpu_s(dashboard), time.monotonic()
    fill(cars, web, units)
    filled = cars.sent
    most_a_second = filled / (cpu_s(dashboard) - before_s)
    print(
        f"filling the traces: {filled:,} messages in {time.monotonic() - began:.0f} s", flush=True
    )

    peer, _ = on_one_core(stack, "-c", PEER, server.port)
    chromium = stack.enter_context(sync_playwright()).chromium
    page = chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.goto(str(web.base_url))
    page.evaluate(f"() => {{ {WATCH_COUNT} }}")
    before = {process: cpu_s(process) for process in (dashboard, peer)}
    began = time.monotonic()
    alerts_s = drive(cars, units)
    sent, took_s = cars.sent - filled, time.monotonic() - began
    catch_up(web, cars.sent)
    load = {process: (cpu_s(process) - then) / SECONDS for process, then in before.items()}
    time.sleep(3)
    shown_s = page.evaluate("shown")
    page.close()
    delays_ms = 1000 * (np.array(shown_s) - alerts_s[: len(shown_s)])
    stored = list(csv.DictReader(web.get("/alerts.csv").text.splitlines()))

    print(f"{count:,} units, {sent / took_s:,.0f} messages a second for {took_s:.0f} s")
    print(f"{'':24}{'of one core':>12}{'peak MB':>9}")
    for name, process in ("dashboard, page open", dashboard), ("paho and json.loads", peer):
        print(f"{name:24}{load[process]:>12.1%}{peak_mb(process):>9.0f}")
    print(f"messages: {sent:,} sent, {received(web) - filled:,} received")
    print(f"alerts: {len(alerts_s)} sent twice, {len(stored)} stored, {len(shown_s)} shown")
    median, worst = np.percentile(delays_ms, [50, 99])
    print(f"alert to page: median {median:.0f} ms, 99th percentile {worst:.0f} ms")
    print(f"flat out: {most_a_second:,.0f} windows a second of CPU")
    time_pages(dashboard, web, PAGES)
    print(f"peak after those pages: {peak_mb(dashboard):.0f} MB")


def history(stack, folder, count=1_000_000):
    fill_history(folder, count)
    _, dashboard, web = start(stack, folder)

    def post(action, **fields):
        request = partial(web.post, f"/api/{action}", json=fields)
        time_request(dashboard, f"POST {action}", request)

    def meanwhile(name, work):
        before_s, began, slowest_s = cpu_s(dashboard), time.monotonic(), 0.0
        with ThreadPoolExecutor() as pool:
            working = pool.submit(work)
            while not working.done():
                slowest_s = max(slowest_s, web.get("/").elapsed.total_seconds())
                time.sleep(1)
        print(
            f"{name}: {working.result()} in {time.monotonic() - began:.0f} s and "
            f"{cpu_s(dashboard) - before_s:.1f} s of CPU; slowest page {1000 * slowest_s:.0f} ms"
        )

    def export():
        with web.stream("GET", "/alerts.csv") as answer:
            lines = sum(block.count(b"\n") for block in answer.iter_bytes())
        return f"{lines - 1:,} alerts"

    def keep_a_month():
        post("settings", retention_days=30)
        while matches() > count // 3 * 31 / 400:
            time.sleep(2)
        return f"{matches():,} exposures left"

    def matches():
        return int(re.search(r"([\d,]+) alerts", web.get("/alerts").text)[1].replace(",", ""))

    print(f"{count:,} alerts")
    searches = [f"/alerts?search={each}" for each in ("van", "van-7", "van-49", "phoned", "absent")]
    time_pages(dashboard, web, [*PAGES, *searches, "/alerts?show=waiting", "/alerts?page=5000"])
    post("acknowledge", unit="van-7", exposure="e7", outcome="drink", note="An open can")
    time_pages(dashboard, web, ["/dataset.zip"])
    post("delete", unit="van-7", exposure="e7")
    post("remove-unit", unit="van-8")
    meanwhile("export", export)
    meanwhile("retention", keep_a_month)
    print(f"peak: {peak_mb(dashboard):.0f} MB")


def main(which=None, *size):
    for run in [{"fleet": fleet, "history": history}[which]] if which else (fleet, history):
        with ExitStack() as stack:
            run(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())), *map(int, size))


if __name__ == "__main__":
    main(*sys.argv[1:])
