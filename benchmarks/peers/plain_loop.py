"""The cabin paper's loop as it is usually written: joblib, SciPy, scikit-learn and paho.

It reads the same mock chip as the unit. It has no health checks, baseline or journal.
"""

import itertools
import json
import sys
import time

import joblib
import numpy as np
import paho.mqtt.client as paho
from scipy import stats

from ethanose.devices.mcp3008 import Mcp3008
from ethanose.devices.mockchip import MockMcp3008


def features(time_s, counts):
    signal = np.array(counts) / 1023 - 1e-6 * np.array(time_s)[:, None]
    spread = signal.var(axis=0), stats.skew(signal), stats.kurtosis(signal), signal.std(axis=0)
    extremes = signal.max(axis=0), signal.min(axis=0), np.ptp(signal, axis=0)
    return np.concatenate([signal.mean(axis=0), *spread, *extremes])


def main(model_file, port):
    pipeline = joblib.load(model_file)
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", int(port))
    client.loop_start()
    chip, noise = MockMcp3008(), np.random.default_rng(0)
    driver, time_s, counts = Mcp3008(open_spi=chip.open), [], []
    print("drive has begun", file=sys.stderr, flush=True)
    for tick in itertools.count():
        chip.feed(noise.normal(250, 1.5, 7).tolist(), 5.0)
        time_s.append(tick / 2)
        counts.append(driver.read().counts)
        if len(counts) == 10:
            alcohol = pipeline.predict([features(time_s, counts)])[0]
            client.publish("plain", json.dumps({"alcohol": bool(alcohol)}))
            time_s, counts = [], []
        time.sleep(0.5)


if __name__ == "__main__":
    main(*sys.argv[1:])
