"""The sketch's real binary, under simavr."""

import subprocess
from pathlib import Path

import pytest

from ethanose.detection import FrontEnd

FIRMWARE = Path(__file__).parents[2] / "firmware"
COUNT_MV = FrontEnd().reference_v * 1000 / 1023  # simavr scales to 1023, where the chip has 1024


@pytest.fixture(scope="session")
def nano(program, tmp_path_factory):
    """`nano(steps)` gives the lines sent. A step is the counts on A0 to A7, "reset" or "hang"."""
    program("avr-gcc")
    program("simavr")
    build = tmp_path_factory.mktemp("firmware")
    make = [program("make"), "-C", FIRMWARE, f"BUILD={build}", "all", build / "harness"]
    subprocess.run(make, check=True)

    def run(steps):
        script = "".join(
            (
                step
                if isinstance(step, str)
                else " ".join(f"{(n + 0.5) * COUNT_MV:.0f}" for n in step)
            )
            + "\n"
            for step in steps
        )
        command = [build / "harness", build / "ethanose_bridge.elf"]
        sent = subprocess.check_output(command, input=script.encode())
        return sent.splitlines(keepends=True)

    return run
