"""Where the server keeps its files, and how they are changed."""

import os
import subprocess
from pathlib import Path

from ethanose.errors import EthanoseError
from ethanose.files import replacing
from ethanose.messaging.dispatch import KEY_NAME


class Layout:
    """The files under `root`, which is / except in tests. broker/systemd/ names the same ones."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.settings = root / "etc/ethanose-server"
        self.mosquitto = root / "etc/mosquitto/ethanose"
        self.state = root / "var/lib/ethanose-server"
        self.mosquitto_conf = root / "etc/mosquitto/conf.d/ethanose.conf"
        self.acl, self.passwords = self.mosquitto / "acl", self.mosquitto / "passwords"
        self.authority = self.settings / "authority"
        self.ca_certificate = self.settings / "ca.crt"
        self.address_file = self.settings / "address.env"
        self.owner_key = self.state / KEY_NAME

    def addresses(self) -> list[str]:
        """Every name that the server has had, the present one first."""
        lines = read(self.address_file).splitlines()
        return [name for line in lines for name in line.partition("=")[2].split(",") if name]

    def save_addresses(self, present: str, *earlier: str) -> None:
        write(self.address_file, f"ADDRESS={present}\nEARLIER={','.join(earlier)}\n", 0o644)

    def require_installed(self) -> None:
        if self.settings.exists() and not os.access(self.owner_key, os.R_OK):
            raise EthanoseError(f"{self.owner_key}: cannot be read; run this with sudo")
        if not self.addresses():
            raise EthanoseError("no server is installed here; run `sudo broker/install.sh ADDRESS`")


def read(path: Path) -> str:
    """The text of a file, which is empty if there is no such file yet."""
    return path.read_text(encoding="utf-8-sig") if path.exists() else ""


def write(path: Path, text: str, mode: int = 0o600) -> None:
    """A file that exists keeps its owner and its mode, so its service can still read it."""
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8")
        if path.exists():
            old = path.stat()
            os.chown(draft, old.st_uid, old.st_gid)
            mode = old.st_mode
        draft.chmod(mode)


def run(*words: str | Path) -> str:
    done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        said = done.stderr.strip().rpartition("\n")[2]
        raise EthanoseError(f"`{' '.join(map(str, words))}` failed: {said}")
    return done.stdout
