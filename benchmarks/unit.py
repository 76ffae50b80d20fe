"""The unit beside a plain joblib and scikit-learn loop, and its use of mobile data.

Both read the mock chip and publish to a Mosquitto on loopback. Needs Linux and `mosquitto`.
"""

import compileall
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import joblib
import numpy as np
import psutil
from msgspec.structs import replace
from peers import plain_loop
from rigs.dashboard import peak_mb
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import ethanose
from ethanose.detection import Detector
from ethanose.devices.source import Reading
from ethanose.messaging import topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import Client
from ethanose.messaging.payloads import AlertMessage, Telemetry, decode
from ethanose.messaging.signing import OwnerKey
from ethanose.progress import track
from ethanose.unit.clock import Clock
from ethanose.unit.service.batching import Batcher
from ethanose.unit.service.loop import Service
from ethanose.unit.settings import Settings
from ethanose.unit.sources import Playback

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.broker import Listener, Mosquitto, wait_for
from support.certificates import Authority
from support.converters import ads1115
from support.destinations import Webhook, notify_file
from support.unit_rig import COMMAND, MODEL, air, drive

STEADY_S = 40
# On top of a message: its MQTT header, a TLS 1.3 record, and TCP/IPv4 for it and for its ACK.
MESSAGE_BYTES = 6 + 22 + 2 * 52
PING_BYTES = 2 * (2 + 22 + 52) + 52
HANDSHAKE_BYTES = 6000  # TCP, TLS with a public certificate chain, and CONNECT
TRIPS_A_DAY = 4


@contextmanager
def started(command, env):
    """The process, once it is about to take its first sample."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            assert any("has begun" in line for line in process.stderr)
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def seconds_to_start(command, env):
    began = time.perf_counter()
    with started(command, env):
        return time.perf_counter() - began


def cpu_s(process):
    """From the scheduler: psutil counts in steps of 10 ms, too coarse for a sleeping process."""
    tasks = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_bytes().split()[0]) for task in tasks) / 1e9


def steady(commands, env):
    """Each command's peak resident MB and its percent of a core, in real time."""
    with ExitStack() as stack:
        processes = [stack.enter_context(started(command, env)) for command in commands]
        time.sleep(2)
        before_s = [cpu_s(each) for each in processes]
        for _ in track(range(STEADY_S), "Running in real time"):
            time.sleep(1)
        shares = [100 * (cpu_s(p) - s) / STEADY_S for p, s in zip(processes, before_s, strict=True)]
        return [peak_mb(each) for each in processes], shares


def fully_equipped_mb(folder, binary):
    """The peak of a unit as the installer runs it, with every option on, over half an hour."""
    authority = Authority("openssl", folder / "ca")
    config = authority.listener_config() + "allow_anonymous true"
    env = os.environ | {
        "GPIOZERO_PIN_FACTORY": "mock",
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONOPTIMIZE": "2",
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
    }
    with Mosquitto(binary, folder / "tls", config=config) as server, Webhook().start() as phone:
        broker = Broker(f"127.0.0.1:{server.port}", ca_file=authority.cert_file)
        options = {
            "source": f"iio:{ads1115(folder / 'adc', 6500, 7000, 6000, 6200)}",
            "speed": "300",
            "broker": broker.url,
            "ca-file": authority.cert_file,
            "notify-file": notify_file(folder, phone),
            "owner-key": OwnerKey(folder / "owner.key").public,
            "state-dir": folder / "equipped",
        }
        command = [*COMMAND, "run", *(f"--{name}={value}" for name, value in options.items())]
        for _ in range(2):  # the first run writes the bytecode
            with Listener(broker, topics.windows("+")) as heard, started(command, env) as unit:
                wait_for(lambda: len(heard.messages) > 360)
                found_mb = peak_mb(unit)
    return found_mb


def microseconds_a_window(pipeline):
    """From a window's ten readings to its verdict, over an hour with five minutes of vapour."""
    hour = air(3600, (1000, 1300))
    time_s, counts = hour.time_s.tolist(), hour.values.tolist()
    readings = [Reading(tuple(row)) for row in counts]

    def ours():
        batcher = Batcher(Detector(MODEL))
        for at_s, reading in zip(time_s, readings, strict=True):
            batcher.add(at_s, reading, at_s + 0.5)

    def plain():
        for at in range(0, len(counts), 10):
            pipeline.predict([plain_loop.features(time_s[at : at + 10], counts[at : at + 10])])

    def timed(work):
        began = time.process_time()
        work()
        return (time.process_time() - began) / (len(counts) / 10) * 1e6

    return np.min([[timed(ours), timed(plain)] for _ in range(5)], axis=0)


def latencies_ms(settings):
    """From the read of a window's last sample to a subscriber, for windows and for alerts."""
    read_at, late_ms = {}, {Telemetry: [], AlertMessage: []}

    class Timed(Playback):
        def next_time_s(self, clock):
            self.time_s = super().next_time_s(clock)
            return self.time_s

        def read(self):
            read_at[self.time_s + 0.5] = time.perf_counter()
            return super().read()

    def timing(kind):
        return lambda _, payload, __: late_ms[kind].append(
            1000 * (time.perf_counter() - read_at[decode(kind, payload).time_s])
        )

    drinks = air(10_000, *((at, at + 30) for at in range(200, 9800, 200)))
    handlers = {
        topics.windows("van"): timing(Telemetry),
        topics.alerts("van"): timing(AlertMessage),
    }
    with Client(settings.broker, "timer", subscriptions=handlers) as subscriber:
        subscriber.require_connection()
        Service(settings, lambda model: Timed([drinks], model), Clock(250)).run()
    return late_ms.values()


def megabytes_a_month(settings):
    """Calculated from the sizes of real messages, for each way of thinning them."""
    with Listener(settings.broker) as heard:
        drive(settings, air(200))
        wait_for(
            lambda: heard.on(topics.status("van"))[-1:] == [b"offline"] and len(heard.messages) > 40
        )
    size = {
        topic: len(topic) + len(payload) + MESSAGE_BYTES for topic, payload, _ in heard.messages
    }
    state, window = size[topics.state("van")], size[topics.windows("van")]
    trip = HANDSHAKE_BYTES + size[topics.discovery("van")] + size[topics.drives("van")] + 3 * state
    for name, window_s, heartbeat_s in [
        ("defaults", 5, 60),
        ("windows_every_s = 60", 60, 60),
        ("windows = false, heartbeat_s = 300", math.inf, 300),
    ]:
        hour = 3600 * (window / window_s + state / heartbeat_s + PING_BYTES / 60)
        yield name, [30 * (hours * hour + TRIPS_A_DAY * trip) / 1e6 for hours in (2, 8, 24)]


def main(folder, server):
    compileall.compile_dir(Path(ethanose.__file__).parent, quiet=1)  # as pip does
    drinks = air(3000, (1000, 2000))
    windows = [drinks[at : at + 10] for at in range(0, len(drinks), 10)]
    table = [plain_loop.features(each.time_s, each.values) for each in windows]
    pipeline = make_pipeline(StandardScaler(), SVC())
    pipeline.fit(table, [1000 < each.time_s[0] < 2000 for each in windows])
    joblib.dump(pipeline, folder / "plain.joblib")

    unit = [
        *COMMAND,
        "run",
        "--source",
        "mock",
        "--broker",
        server.url,
        "--state-dir",
        folder / "a",
    ]
    commands = (
        unit,
        [sys.executable, plain_loop.__file__, folder / "plain.joblib", str(server.port)],
    )
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    starts_s = [[seconds_to_start(each, env) for each in commands] for _ in range(5)]
    resident_mb, shares = steady(commands, env)
    print(f"{'':32}{'unit':>9}{'plain':>9}{'ratio':>8}")
    for name, (ours, plain) in {
        "peak resident, MB": resident_mb,
        "to the first sample, ms": 1000 * np.median(starts_s, axis=0),
        "CPU a window, us": microseconds_a_window(pipeline),
        "share of a core, %": shares,
    }.items():
        print(f"{name:32}{ours:9.2f}{plain:9.2f}{plain / ours:7.1f}x")
    print(f"{'fully equipped, MB':32}{fully_equipped_mb(folder, server.binary):9.2f}")

    settings = Settings(unit_id="van", state_dir=folder / "b", broker=server.broker)
    print(f"\n{'window end to subscriber, ms':32}{'median':>9}{'99th':>9}{'count':>8}")
    for name, late in zip(("windows", "alerts, via the disk"), latencies_ms(settings), strict=True):
        print(f"{name:32}{statistics.median(late):9.2f}{np.percentile(late, 99):9.2f}{len(late):8}")

    print(f"\n{'MB a month, by hours a day':38}{2:6}{8:6}{24:6}")
    for name, sizes_mb in megabytes_a_month(replace(settings, state_dir=folder / "c")):
        print(f"{name:38}" + "".join(f"{each:6.0f}" for each in sizes_mb))


if __name__ == "__main__":
    binary = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(binary, Path(scratch)) as mosquitto:
        main(Path(scratch), mosquitto)
