"""Where a broker is and how to log in to it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from ethanose.errors import EthanoseError

if TYPE_CHECKING:
    import ssl

_PORTS = {"mqtts": 8883, "mqtt": 1883}


class Address(NamedTuple):
    host: str
    port: int
    tls: bool


class Broker(Struct, frozen=True, forbid_unknown_fields=True):
    """It holds the names of secret files and never a secret, so it is safe to log."""

    url: str  # mqtts://HOST[:PORT] or a bare HOST[:PORT] for TLS; mqtt://HOST[:PORT] for none
    mqtt_version: Literal["5", "3.1.1"] = "5"
    username: str | None = None
    password_file: Path | None = None
    ca_file: Path | None = None  # a private CA, trusted in place of the system's
    cert_file: Path | None = None
    key_file: Path | None = None
    keepalive_s: Annotated[int, Meta(ge=5, le=3600)] = 60

    def __post_init__(self) -> None:
        if not self.address.tls and (self.ca_file or self.cert_file):
            raise EthanoseError(f"{self.url}: certificates need TLS; write mqtts://, not mqtt://")
        if self.key_file and not self.cert_file:
            raise EthanoseError(f"{self.key_file}: a key needs its certificate; set cert_file too")
        if self.password_file and not self.username:
            raise EthanoseError(f"{self.password_file}: a password needs a username; set that too")

    @property
    def address(self) -> Address:
        # These messages leave the URL out: a mistyped one may hold a password.
        if "@" in self.url:
            raise EthanoseError(
                "the broker's URL must not hold a login: set username and password_file instead"
            )
        try:
            url = urlsplit(self.url if "://" in self.url else f"mqtts://{self.url}")
            if url.scheme in _PORTS and url.hostname and not (url.path.strip("/") or url.query):
                return Address(url.hostname, url.port or _PORTS[url.scheme], url.scheme == "mqtts")
        except ValueError:
            pass
        raise EthanoseError(
            "the broker's URL must be HOST[:PORT] or mqtts://HOST[:PORT] for TLS, "
            "or mqtt://HOST[:PORT] for none"
        )

    def check_files(self) -> None:
        """Raise EthanoseError if a file that these settings name cannot be used."""
        self.password()
        if self.ca_file or self.cert_file:
            self.tls_context()

    def password(self) -> str | None:
        return read_password(self.password_file) if self.password_file else None

    def tls_context(self) -> "ssl.SSLContext | None":
        """A context that verifies the broker's certificate and name, or None without TLS."""
        if not self.address.tls:
            return None
        import ssl  # here, since it takes 5 MB that a unit with no broker can do without

        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise EthanoseError(
                f"{self.ca_file}: not a readable PEM certificate ({error.strerror})"
            ) from None
        if self.cert_file:
            try:
                # Without a password OpenSSL would wait for one at the terminal.
                context.load_cert_chain(self.cert_file, self.key_file, password="")
            except OSError as error:
                raise EthanoseError(
                    f"{self.cert_file}, {self.key_file or 'no key_file'}: not a readable PEM "
                    f"certificate and its unencrypted key ({error.strerror})"
                ) from None
        return context


def read_password(path: Path) -> str:
    """The first line of a file, as an editor or `echo` saves it."""
    try:
        password = path.read_text(encoding="utf-8-sig").partition("\n")[0]
    except OSError as error:
        raise EthanoseError(f"{path}: cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise EthanoseError(f"{path}: save it as UTF-8 text") from None
    if not password:
        raise EthanoseError(f"{path}: its first line is empty; put the password there")
    return password
