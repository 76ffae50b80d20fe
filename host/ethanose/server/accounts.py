"""The broker's accounts: one for each car, and those that the ACL names."""

import fcntl
import os
import re
import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ethanose.errors import EthanoseError
from ethanose.files import check_outputs
from ethanose.messaging.car_file import CarFile, write_car_file
from ethanose.messaging.signing import OwnerKey
from ethanose.messaging.topics import check_name
from ethanose.server.layout import Layout, read, run, write

SERVICES = "dashboard", "fuse"  # the installer keeps their passwords
READER = "homeassistant"  # a new subscriber may read what this account may read about cars


def new_password() -> str:
    return secrets.token_hex(16)


def acl_blocks(acl: str) -> dict[str, str]:
    """The lines for each account that an ACL names, from its `user` line to the next one."""
    blocks = re.findall(r"^(user[ \t]+(\S+).*?)(?=^user[ \t]|\Z)", acl, re.MULTILINE | re.DOTALL)
    found: dict[str, str] = {}
    for block, name in blocks:
        found[name] = f"{found.get(name, '')}{block.strip()}\n"
    return found


def hashes(layout: Layout) -> dict[str, str]:
    """Each account's line in Mosquitto's password file."""
    return {line.partition(":")[0]: line for line in read(layout.passwords).splitlines() if line}


def cars(layout: Layout) -> list[str]:
    return sorted(hashes(layout).keys() - acl_blocks(read(layout.acl)).keys())


def set_passwords(layout: Layout, passwords: Mapping[str, str]) -> None:
    # Mosquitto hashes them in a private file, because every user can read a command's arguments.
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "passwords")
        write(plain, "".join(f"{name}:{password}\n" for name, password in passwords.items()))
        run("mosquitto_passwd", "-U", plain)
        hashed = read(plain).splitlines()
    _save_hashes(layout, hashes(layout) | dict(zip(passwords, hashed, strict=True)))


def add_cars(layout: Layout, units: Sequence[str], folder: Path, replace: bool) -> list[Path]:
    """Make an account for each car, and its file in `folder`."""
    with _changing(layout):
        existing, reserved = hashes(layout), acl_blocks(read(layout.acl))
        for unit in units:
            if check_name(unit) in reserved:
                raise EthanoseError(f"{unit} is a subscriber's account; give the car another id")
            if unit in existing and not replace:
                raise EthanoseError(
                    f"{unit} has been added already; --replace makes a new file for it, "
                    "and shuts out the unit that has the old one"
                )
        passwords = {unit: new_password() for unit in units}
        paths = [folder / f"{unit}.ethanose.json" for unit in passwords]
        check_outputs(paths)
        trust = {
            "url": layout.addresses()[0],
            "ca_certificate": read(layout.ca_certificate),
            "owner_key": OwnerKey(layout.owner_key).public,
        }
        for path, (unit, password) in zip(paths, passwords.items(), strict=True):
            write_car_file(path, CarFile(unit_id=unit, username=unit, password=password, **trust))
        set_passwords(layout, passwords)
    return paths


def add_subscriber(layout: Layout, name: str, replace: bool) -> str:
    """Make an account and give its password. One that the ACL does not name may read the cars."""
    with _changing(layout):
        acl = read(layout.acl)
        if check_name(name, "account") in (*SERVICES, *cars(layout)):
            raise EthanoseError(f"{name} is the account of a car or a service; choose another name")
        if name in hashes(layout) and not replace:
            raise EthanoseError(f"{name} has been added already; --replace gives it a new password")
        if name not in (blocks := acl_blocks(acl)):
            rules = re.findall(r"^topic \w+ ethanose/.*\n", blocks[READER], re.MULTILINE)
            write(layout.acl, f"{acl}\nuser {name}\n{''.join(rules)}")
        set_passwords(layout, {name: (password := new_password())})
    return password


def remove(layout: Layout, names: Sequence[str]) -> None:
    """Mosquitto also disconnects them, when it reads its files again."""
    with _changing(layout):
        remaining = hashes(layout)
        for name in set(names):
            if name in SERVICES:
                raise EthanoseError(f"{name} is the account of one of the server's own services")
            if remaining.pop(name, None) is None:
                raise EthanoseError(f"there is no {name!r}; `ethanose server list` has the names")
        _save_hashes(layout, remaining)


def _save_hashes(layout: Layout, lines: Mapping[str, str]) -> None:
    write(layout.passwords, "".join(f"{line}\n" for line in lines.values()))


@contextmanager
def _changing(layout: Layout) -> Iterator[None]:
    """One change at a time, after which a running broker reads its files again."""
    layout.require_installed()
    folder = os.open(layout.mosquitto, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
    try:
        run("systemctl", "try-reload-or-restart", "mosquitto.service")
    except EthanoseError as error:
        raise EthanoseError(f"the change is saved, but not yet in force, as {error}") from None
