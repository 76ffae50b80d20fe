"""Run the unit's commands on 64-bit Arm, as a Pi would, with only the unit's own packages.

`make arm-check` runs this. It needs Debian's qemu-user, uv and the package indexes, but not root.
Debian's arm64 Python is unpacked into build/arm, which is kept for the next run.
"""

import shlex
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from ethanose.detection import Samples
from ethanose.recordings.writer import write_recording
from ethanose.simulation import simulate
from install_check import ROOT, UV, attempt, require, run
from support.converters import ads1115
from support.destinations import Webhook, notify_file

FOLDER = ROOT / "build/arm"
SYSTEM, PACKAGES, PYTHON = FOLDER / "system", FOLDER / "packages", FOLDER / "python"


def unpack_python():
    """apt is given lists and a cache of its own, so this machine's packages stay as they are."""
    for name in "lists/partial", "archives/partial":
        (FOLDER / name).mkdir(parents=True, exist_ok=True)
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Debug::NoLocking": "true",
        "Dir::Cache": FOLDER,
        "Dir::State::Lists": FOLDER / "lists",
        "Dir::State::status": "/dev/null",
    }
    apt = "apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())
    run(*apt, "update")
    run(*apt, "install", "--download-only", "--no-install-recommends", "python3", "libstdc++6")
    for package in (FOLDER / "archives").glob("*.deb"):
        run("dpkg", "--extract", package, SYSTEM)
    # qemu names the script as the program, so that Python can start children of its own.
    interpreter = shlex.join(map(str, [SYSTEM, "-0", PYTHON, SYSTEM / "usr/bin/python3"]))
    PYTHON.write_text(
        "#!/bin/sh\n"
        f"export PYTHONHOME={shlex.quote(str(SYSTEM / 'usr'))} PYTHONNOUSERSITE=1\n"
        f"export PYTHONPATH={shlex.quote(str(PACKAGES))}\n"
        f'exec qemu-aarch64 -cpu cortex-a53 -L {interpreter} "$@"\n'
    )
    PYTHON.chmod(0o755)


def install():
    version = run(PYTHON, "-c", "import platform; print(platform.python_version())").strip()
    target = "--python-platform", "aarch64-manylinux_2_36", "--python-version", version
    pip = *UV, "pip", "install", "--python", sys.executable, "--target", PACKAGES, *target
    run(*pip, "--only-binary", ":all:", "--requirement", ROOT / "systemd/requirements.txt")
    run(*pip, "--no-deps", "--reinstall", ROOT)


def two_sensors(path, scenario, **how):
    drive = simulate(scenario, **how)
    samples = Samples(drive.samples.time_s, drive.samples.values[:, [4, 6]])
    write_recording(path, replace(drive, sensors=("ch0", "ch1"), samples=samples))


def check_commands(folder):
    def ethanose(words, expected):
        began = time.monotonic()
        done = attempt(PYTHON, "-m", "ethanose", *words.split(), cwd=folder)
        said = done.stdout + done.stderr
        require(done.returncode == 0 and expected in said, f"ethanose {words}\n{said}")
        print(f"ok: ethanose {words.split()[0]} ({time.monotonic() - began:.0f} s)")

    two_sensors(folder / "air.csv", "clean", duration_s=900)
    two_sensors(folder / "drink.csv", "open-drink", duration_s=900)
    adc = ads1115(folder / "adc", 650, 700)
    with Webhook().start() as phone:
        options = f"--notify-file {notify_file(folder, phone).name} --state-dir a --yes"
        ethanose(f"setup --source iio:{adc} --config unit.toml {options}", "ch1 reads")
        require(phone.got, "the test alert did not arrive")
    ethanose("doctor --source mock:air.csv --state-dir b", "ok    ch1")
    ethanose("record clean --source mock:air.csv --speed 1000 --state-dir b", "Saved")
    ethanose("calibrate recordings --out model.json", "model.json")
    ethanose("run --source mock:drink.csv --speed 1000 --model model.json --state-dir b", "raised")


def main():
    require(shutil.which("qemu-aarch64"), "qemu-aarch64 is missing; install qemu-user")
    if not PYTHON.exists():
        unpack_python()
    install()
    machine = run(PYTHON, "-c", "import platform; print(platform.machine())").strip()
    require(machine == "aarch64", f"the emulated Python runs on {machine}")
    require(attempt(PYTHON, "-c", "import sklearn").returncode, "scikit-learn is within reach")
    with tempfile.TemporaryDirectory(prefix="ethanose-arm-") as folder:
        check_commands(Path(folder))


if __name__ == "__main__":
    main()
