"""The options of every command that talks to a broker."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ethanose.cli._base import PATH

Callback = Callable[..., Any]

# By field of `Broker`. They have no defaults here, so that a settings file can supply them.
_OPTIONS: dict[str, dict[str, Any]] = {
    "mqtt_version": {"type": click.Choice(["5", "3.1.1"]), "help": "[default: 5]"},
    "username": {"help": "The login at the broker."},
    "password_file": {"type": PATH, "help": "A file that holds the broker's password."},
    "ca_file": {"type": PATH, "help": "A private CA to trust in place of the system's (PEM)."},
    "cert_file": {"type": PATH, "help": "A client certificate (PEM)."},
    "key_file": {"type": PATH, "help": "The key of that certificate (PEM)."},
}
_URL_HELP = "HOST[:PORT] or mqtts://HOST[:PORT] for TLS; mqtt://HOST[:PORT] for none."


def broker_fields(callback: Callback, *, required: bool = False) -> Callback:
    """Add the options, and pass `broker`: a dict of those given, by field of `Broker`."""

    @wraps(callback)
    def gather(*args: Any, **options: Any) -> Any:
        given = {name: options.pop(f"broker_{name}") for name in ("url", *_OPTIONS)}
        broker = {name: value for name, value in given.items() if value is not None}
        return callback(*args, broker=broker, **options)

    for name, how in reversed(_OPTIONS.items()):
        click.option("--" + name.replace("_", "-"), f"broker_{name}", **how)(gather)
    url = click.option("--broker", "broker_url", metavar="URL", required=required, help=_URL_HELP)
    return url(gather)


def broker_options(*, required: bool = True) -> Callable[[Callback], Callback]:
    """Add the options, and pass `broker`: a `Broker`, or None if `--broker` was left out."""

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def build(*args: Any, broker: dict[str, Any], **options: Any) -> Any:
            if not broker:
                return callback(*args, broker=None, **options)
            if "url" not in broker:
                raise click.UsageError("the broker's options need --broker URL")
            from ethanose.messaging.broker import Broker

            return callback(*args, broker=Broker(**broker), **options)

        return broker_fields(build, required=required)

    return decorate
