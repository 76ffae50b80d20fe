"""The unit's instructions on 64-bit Arm, counted under qemu, for its start and for a window.

It uses the emulated Python of `make arm-check`, and needs qemu-user and binutils. The kernel's
work, and any wait for the card, are not counted.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from rigs import qemu_plugin

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import arm_check
from support.broker import reserve_port
from support.unit_rig import air

# A Pi Zero 2 W has Cortex-A53 cores at 1 GHz. How many instructions of an interpreter such a core
# gets through in a cycle is assumed, not measured.
CLOCK_HZ, INSTRUCTIONS_A_CYCLE = 1e9, (0.7, 0.3)
SHORT_S, LONG_S = 400, 1400

# `ethanose run`, ended where it logs that it is about to take its first sample.
UNTIL_READY = """
import logging, os, ethanose.cli
logging.Logger.info = lambda _, text, *__: "has begun" in text and os._exit(0)
ethanose.cli.main()
"""
# The whole service, with its journal, on samples that bypass the mock chip.
PLAY = """
import math, sys, pathlib, numpy
from ethanose.detection import Samples
from ethanose.unit import clock, service, settings, sources
class Unwired(sources.Playback):
    def read(self): return self._row
table = numpy.load(sys.argv[1])
blocks = [Samples(table[:, 0], table[:, 1:])]
chosen = settings.Settings(unit_id="van", state_dir=pathlib.Path(sys.argv[1] + ".state"))
service.Service(chosen, lambda model: Unwired(blocks, model), clock.Clock(math.inf)).run()
"""


def main(folder):
    # As the installed service runs, except that gpiozero drives mock pins.
    env = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONOPTIMIZE": "2",
        "PYTHONPYCACHEPREFIX": str(arm_check.FOLDER / "bytecode"),
        "OPENBLAS_NUM_THREADS": "1",
    }
    counting = env | {"QEMU_PLUGIN": str(qemu_plugin.build(folder))}

    compiled = set()

    def count(*words, **more):
        command = [arm_check.PYTHON, "-c", *map(str, words)]
        if words[0] not in compiled:  # a first run writes the bytecode, and makes the journal
            compiled.add(words[0])
            subprocess.run(command, env=env | more, capture_output=True, check=True)
        done = subprocess.run(command, env=counting | more, capture_output=True, check=True)
        return int(re.findall(rb"instructions: (\d+)", done.stderr)[-1])

    def window(*drinks_s):
        counts = []
        for duration_s in SHORT_S, LONG_S:
            samples, path = air(duration_s, *drinks_s), folder / f"{duration_s}-{len(drinks_s)}.npy"
            np.save(path, np.column_stack([samples.time_s, samples.values]))
            counts.append(count(PLAY, path))
        return (counts[1] - counts[0]) / ((LONG_S - SHORT_S) / 5)

    with reserve_port() as nobody:
        broker = f"mqtts://127.0.0.1:{nobody.getsockname()[1]}"
        run = UNTIL_READY, "run", "--state-dir", folder / "state", "--broker", broker
        start = count(*run, GPIOZERO_PIN_FACTORY="mock")
    figures = {
        "Python alone": count("pass"),
        "Python and numpy": count("import numpy"),
        "to the first sample": start,
        "a window of clean air": window(),
        "a window of an exposure": window((200, 2000)),
    }
    print(f"{'':26}{'million instructions':>21}{'ms on a Pi Zero 2 W, estimated':>34}")
    for name, instructions in figures.items():
        least, most = (1000 * instructions / (CLOCK_HZ * each) for each in INSTRUCTIONS_A_CYCLE)
        print(f"{name:26}{instructions / 1e6:21.1f}{f'{least:.0f} to {most:.0f}':>34}")


if __name__ == "__main__":
    if not (shutil.which("qemu-aarch64") and shutil.which("ld")):
        print("skipped: this needs qemu-user and binutils")
        sys.exit()
    if not arm_check.PYTHON.exists():
        arm_check.unpack_python()
    arm_check.install()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
