"""Each page and API call of the dashboard, for a fleet and for one with ten times as much of all.

    python benchmarks/pages.py [SCALE ...]      the default is: 1 10

At scale 1 there are 200 units, which are driving, and 30,000 alerts. One unit has 500 drives, and
an exposure of half an hour with all its evidence. Twenty half-hour drives have been fetched.
Each request is timed once, after a first one has loaded the page's template. Memory is the most
that the dashboard has held so far. This needs Linux and Mosquitto.
"""

import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import msgspec
from rigs.dashboard import catch_up, cpu_s, peak_mb, start
from rigs.history import fill_history

from ethanose.dashboard.history.drives import Drive
from ethanose.dashboard.store import Store
from ethanose.messaging import commands, topics
from ethanose.messaging.client import Client
from ethanose.messaging.payloads import ModelInfo, Row
from ethanose.simulation import simulate
from support.fleet_messages import alert, evidence, recording_part, state, summary, wire

SEED = 7919
MODEL = Path(__file__).parents[1] / "models/reference.json"
AS_JSON = {"content-type": "application/json"}
PART_ROWS = 60
SIGNATURE_BYTES = 64


def fill_store(folder, scale):
    fill_history(folder, 30_000 * scale, units=200 * scale)
    now_s = time.time()
    with closing(Store(folder)) as store, store.database.transaction():
        for number in range(500 * scale):
            ended = summary("van-7", f"past{number}")
            store.drives.add(Drive.summarised(ended, now_s, False), now_s - 3600 * number)

        parts = 6 * scale  # of five minutes each
        store.exposures.add(alert("van-7", exposure="long"), now_s)
        end = {"time_s": 300.0 * (parts + 1), "duration_s": 300.0 * parts}
        store.exposures.add(alert("van-7", "cleared", "long", **end), now_s)
        for part in range(parts):
            strengths = [2 + (part * row % 97) / 97 for row in range(60)]
            curve = evidence("van-7", "long", part, part == parts - 1, strengths)
            store.parts.add_evidence(curve, now_s)

        for number in range(20 * scale):
            samples = simulate("clean", SEED, number, 1800).samples
            rows = list(map(Row, samples.time_s.tolist(), map(tuple, samples.values.tolist())))
            for part, first in enumerate(range(0, len(rows), PART_ROWS)):
                about = f"van-{number // 5}", f"fetched{number}", part
                last, some = first + PART_ROWS >= len(rows), tuple(rows[first : first + PART_ROWS])
                store.parts.add_recording(recording_part(*about, last, rows=some), now_s)


class Cars:
    """One connection that stands for every unit, and answers each command once it is whole."""

    def __init__(self, broker):
        listening = {commands.topic(topics.ANY): self._obey}
        self.client, self.obeyed = Client(broker, "cars", subscriptions=listening), 0

    def _obey(self, topic, payload, retained):
        part = msgspec.msgpack.decode(payload[SIGNATURE_BYTES:])
        if part["index"] == part["count"] - 1:
            reply = msgspec.json.encode(commands.Reply(part["command_id"], done=True))
            self.client.deliver(commands.reply_topic(part["unit"]), reply)
            self.obeyed += 1


def measure(stack, folder, scale):
    fill_store(folder, scale)
    server, dashboard, web = start(stack, folder)
    cars, units = Cars(server.broker), 200 * scale
    stack.enter_context(cars.client).require_connection()
    model = ModelInfo("3f9a", True, False, sent=True, previous_id="2e8b")
    for number in range(units):
        dead = ["ch3"] * (number % 10 == 0)
        report = state(f"van-{number}", dead=dead, model=model, heartbeat_s=600.0)
        cars.client.publish(*wire(report))
    catch_up(web, units)

    def row(name, size, work):
        before_s, began = cpu_s(dashboard), time.perf_counter()
        work()
        seconds = time.perf_counter() - began, cpu_s(dashboard) - before_s
        cells = name, size, *(f"{each:.3f}" for each in seconds), f"{peak_mb(dashboard):.0f}"
        print("|", " | ".join(cells), "|", flush=True)

    def get(address):
        return web.get(address).raise_for_status()

    def post(action, **fields):
        return web.post(f"/api/{action}", json=fields).raise_for_status()

    def command(action, **fields):
        """It is over when the dashboard has stored every unit's reply."""
        expected = cars.obeyed + units
        post(action, units=None, **fields)
        while cars.obeyed < expected or '"waiting"' in get("/api/orders").text:
            time.sleep(0.05)

    fleet, alerts = f"{units:,} units", f"{30_000 * scale:,} alerts"
    drives, curve = f"{500 * scale:,} drives", f"an exposure of {30 * scale} minutes"
    pages = {
        **dict.fromkeys(["/", "/upkeep", "/models", "/settings", "/api/units"], fleet),
        **dict.fromkeys(["/alerts", "/api/exposures", "/api/exposures?unit=van-7"], alerts),
        **dict.fromkeys(["/units/van-7", "/units/van-7/drives", "/api/drives?unit=van-7"], drives),
        "/units/van-7/exposures/long": curve,
        "/api/recording?unit=van-7&exposure=long": curve,
    }
    for address, size in pages.items():
        get(address)
        row(f"`{address}`", size, partial(get, address))
    found = partial(post, "acknowledge", unit="van-7", exposure="long", outcome="drink")
    row("`POST /api/acknowledge`", alerts, found)
    row("`POST /api/look`", drives, partial(post, "look", unit="van-7"))
    row("`/dataset.zip`", f"{20 * scale} half-hour drives", partial(get, "/dataset.zip"))

    add = partial(web.post, "/api/models", content=MODEL.read_bytes(), headers=AS_JSON)
    row("`POST /api/models`", "the shipped model", add)
    model_id = add().raise_for_status().json()["id"]
    for action, fields in (
        ("ask-drives", {}),
        ("send-model", {"model": model_id}),
        ("roll-back", {}),
    ):
        name = f"`POST /api/{action}`, until all have replied"
        row(name, fleet, partial(command, action, **fields))
    for address in "/api/orders", "/models":
        row(f"`{address}`, after those", fleet, partial(get, address))


def main(scales):
    print("| Request | Input | Seconds | Of CPU | Peak MB |\n| --- | --- | ---: | ---: | ---: |")
    for scale in scales:
        with ExitStack() as stack:
            measure(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())), scale)


if __name__ == "__main__":
    main(map(int, sys.argv[1:] or (1, 10)))
