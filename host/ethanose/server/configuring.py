"""The installer's work on files. Whatever exists is kept, so that it can be run again."""

import ipaddress
import re
import secrets
from pathlib import Path

from ethanose.errors import EthanoseError
from ethanose.messaging.signing import OwnerKey
from ethanose.server import accounts
from ethanose.server.layout import Layout, read, run, write

_HOST_NAME = re.compile(r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?")
_NOTIFY_FILE = """\
# Whom the dashboard notifies: one Apprise URL a line. It notices a change within seconds.
# To send a test: sudo ethanose notify test /etc/ethanose-server/notify.txt
#
# ntfys://ntfy.sh/a-long-secret-topic?priority=high
# mailtos://user:password@example.com?to=manager@example.com
"""
_OPTIONS_FILE = """\
# More options for `ethanose dashboard`. After a change: sudo systemctl restart ethanose-dashboard
OPTIONS=
"""


def configure(layout: Layout, shipped: Path, address: str | None, authority: Path | None) -> None:
    """`shipped` is the checkout's broker/ folder, and `authority` a CA that cars trust already."""
    before = layout.addresses()
    if not (address or before):
        raise EthanoseError("give the name or IPv4 address by which cars will reach this server")
    # The certificates keep the earlier names, for the cars that still use them.
    addresses = list(dict.fromkeys([_check_address(address or before[0]), *before]))
    _refuse_a_broker_in_other_use(layout)
    _adopt_authority(layout, authority)
    _issue_certificates(layout, shipped, addresses, renew=addresses != before)
    layout.save_addresses(*addresses)

    acl = read(shipped / "acl")
    ours, present = accounts.acl_blocks(acl), accounts.acl_blocks(read(layout.acl))
    write(layout.acl, "\n".join([acl, *(present[name] for name in present if name not in ours)]))
    write(layout.mosquitto_conf, read(shipped / "ethanose.conf"), 0o644)

    first_contents = {f"{name}.password": accounts.new_password() for name in accounts.SERVICES}
    first_contents |= {
        "page.password": secrets.token_urlsafe(15),
        "notify.txt": _NOTIFY_FILE,
        "dashboard.env": _OPTIONS_FILE,
    }
    for name, text in first_contents.items():
        if not (layout.settings / name).exists():
            write(layout.settings / name, text.rstrip() + "\n")
    accounts.set_passwords(
        layout,
        {name: read(layout.settings / f"{name}.password").strip() for name in accounts.SERVICES},
    )
    layout.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    OwnerKey(layout.owner_key)


def _check_address(address: str) -> str:
    try:
        return str(ipaddress.IPv4Address(address))
    except ValueError:
        if _HOST_NAME.fullmatch(name := address.lower().removesuffix(".")):
            return name
    raise EthanoseError(
        f"{address!r} is not a host name or an IPv4 address; "
        "give it without a port or a scheme, such as fleet.example.com"
    )


def _refuse_a_broker_in_other_use(layout: Layout) -> None:
    """Ethanose's accounts and ACL apply to the whole broker, and would shut its other users out."""
    folder = layout.mosquitto_conf.parent
    if not layout.mosquitto_conf.exists():
        for path in folder.parent / "mosquitto.conf", *folder.glob("*.conf"):
            if re.search(r"^\s*(listener|port|password_file|acl_file)\s", read(path), re.MULTILINE):
                raise EthanoseError(
                    f"{path} sets Mosquitto up for other clients, which this would shut out; "
                    "use another machine, or add Ethanose's accounts by hand as in docs/broker.md"
                )


def _adopt_authority(layout: Layout, authority: Path | None) -> None:
    """A new authority in place of the one that cars trust would shut every one of them out."""
    ours = layout.authority / "ca.key"
    if authority and not ours.exists():
        for name, text in [(n, (authority / n).read_text("ascii")) for n in ("ca.crt", "ca.key")]:
            write(layout.authority / name, text)
    elif not ours.exists() and (layout.mosquitto / "broker.crt").exists():
        raise EthanoseError(
            f"{layout.mosquitto} has a certificate that cars may trust; add --authority FOLDER, "
            "naming the folder with the ca.key and ca.crt that issued it"
        )


def _issue_certificates(layout: Layout, shipped: Path, addresses: list[str], renew: bool) -> None:
    for certificate in layout.mosquitto / "broker.crt", layout.settings / "page.crt":
        if certificate.exists() and not (renew and _issued_here(layout, certificate)):
            continue
        # The server's own services reach the broker as localhost.
        run(shipped / "make-certificates", ",".join([*addresses, "localhost"]), layout.authority)
        for suffix in ".key", ".crt":
            made = (layout.authority / "broker").with_suffix(suffix)
            write(certificate.with_suffix(suffix), read(made))
            made.unlink()
    write(layout.ca_certificate, read(layout.authority / "ca.crt"), 0o644)


def _issued_here(layout: Layout, certificate: Path) -> bool:
    """The owner may have put in one from a public authority, which is theirs to renew."""
    name = "openssl", "x509", "-noout", "-in"
    issuer = run(*name, certificate, "-issuer_hash")
    return issuer == run(*name, layout.authority / "ca.crt", "-subject_hash")
