"""The service file."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

SYSTEMD = Path(__file__).parents[2] / "systemd"
SERVICE = (SYSTEMD / "ethanose.service").read_text(encoding="utf-8")
SETTINGS = dict(
    line.split("=", 1) for line in SERVICE.splitlines() if "=" in line and line[0] != "#"
)


def test_systemd_finds_nothing_to_say_against_it(program, tmp_path):
    service = tmp_path / "ethanose.service"
    installed = SETTINGS["ExecStart"].split()[0]  # systemd checks that the program is there
    service.write_text(SERVICE.replace(installed, sys.executable), encoding="utf-8")
    command = [program("systemd-analyze"), "verify", "--recursive-errors=no", service]
    said = subprocess.run(command, capture_output=True, text=True)
    assert (said.returncode, said.stderr) == (0, "")


def test_its_hardening_leaves_spi_gpio_and_serial_in_reach():
    hiding = {"PrivateDevices", "DeviceAllow", "DevicePolicy", "ProtectClock", "ProcSubset"}
    assert not hiding & SETTINGS.keys()
    assert SETTINGS["WorkingDirectory"] == f"/run/{SETTINGS['RuntimeDirectory']}"


def test_it_never_gives_up_and_never_waits_for_the_network():
    assert (SETTINGS["Restart"], SETTINGS["StartLimitIntervalSec"]) == ("always", "0")
    assert not {"After", "Wants", "Requires"} & SETTINGS.keys()


def test_its_user_is_made_with_the_groups_of_the_devices(program, tmp_path):
    (tmp_path / "etc").mkdir()
    command = [program("systemd-sysusers"), "--dry-run", f"--root={tmp_path}"]
    said = subprocess.run([*command, SYSTEMD / "sysusers.conf"], capture_output=True, text=True)
    assert f"user '{SETTINGS['User']}'" in said.stderr
    assert all(f"group '{group}'" in said.stderr for group in ("spi", "gpio", "dialout"))


def test_the_installer_passes_shellcheck(program):
    command = [program("shellcheck"), "systemd/install.sh", "systemd/release.sh"]
    said = subprocess.run(command, capture_output=True, cwd=SYSTEMD.parent)
    assert (said.returncode, said.stdout) == (0, b"")


def test_an_install_that_fails_leaves_the_release_that_was_in_use(program, tmp_path):
    def install(then):
        script = f'prefix=$1; source "$2"; new_release --without-pip; {then}'
        words = [program("bash"), "-c", script, "-", tmp_path, SYSTEMD / "release.sh"]
        said = subprocess.run(words, capture_output=True, text=True)
        return said.stderr, list(tmp_path.glob("release-*"))

    assert install("false") == ("install.sh: failed; mend the error above and run it again\n", [])
    _, first = install("use_new_release")
    assert install("use_new_release; use_previous_release") == ("", first)
    assert install("use_new_release")[1] == [(tmp_path / "current").readlink()] != first


def test_the_log_is_kept_on_the_card_although_raspberry_pi_os_says_otherwise(program, tmp_path):
    installer = (SYSTEMD / "install.sh").read_text(encoding="utf-8")
    ours = tmp_path / re.search(r'journald.conf" /(\S+)', installer)[1]
    theirs = tmp_path / "usr/lib/systemd/journald.conf.d/40-rpi-volatile-storage.conf"
    for path in ours, theirs:
        path.parent.mkdir(parents=True)
    shutil.copy(SYSTEMD / "journald.conf", ours)
    theirs.write_text("[Journal]\nStorage=volatile\n", encoding="utf-8")
    command = [program("systemd-analyze"), f"--root={tmp_path}", "cat-config"]
    merged = subprocess.check_output([*command, "systemd/journald.conf"], text=True)
    assert re.findall(r"(?m)^Storage=(\w+)", merged) == ["volatile", "persistent"]
