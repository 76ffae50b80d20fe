"""The owner's key: Ed25519 signatures, by libsodium through PyNaCl.

PyNaCl is imported only when a key is used, so a unit that gets no command never loads it.
"""

import os
import re
from base64 import b64decode, b64encode
from pathlib import Path

from ethanose.errors import EthanoseError
from ethanose.files import replacing

_KEY = re.compile(r"[A-Za-z0-9+/]{43}=")  # 32 bytes in base64
# The word keeps the private key from being pasted where the public one belongs.
_PRIVATE = "ethanose-private-key:"


def check_public_key(text: str) -> str:
    """Return `text` if it has the form of an owner's public key."""
    if not _KEY.fullmatch(text):
        raise EthanoseError(
            "owner_key is not the owner's public key; copy its 44 characters, which end in '=', "
            "from the dashboard's settings page"
        )
    return text


def verify(public_key: str, signed: bytes) -> bytes:
    """The content of `signed`, if the owner signed it."""
    from nacl.exceptions import CryptoError
    from nacl.signing import VerifyKey

    try:
        return VerifyKey(b64decode(public_key)).verify(signed)
    except CryptoError:
        raise EthanoseError("a command was refused, as the owner's key did not sign it") from None


class OwnerKey:
    """The private key in the file at `path`, which is made if it is missing."""

    def __init__(self, path: Path) -> None:
        from nacl.signing import SigningKey

        if not path.exists():
            with replacing(path) as draft:
                draft.touch(mode=0o600)
                draft.write_text(f"{_PRIVATE}{b64encode(os.urandom(32)).decode()}\n", "ascii")
        try:
            text = path.read_text("utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise EthanoseError(f"{path}: cannot be read ({error.strerror})") from None
        if not re.fullmatch(_PRIVATE + _KEY.pattern, text):
            raise EthanoseError(f"{path}: not an owner's private key; restore it from a backup")
        self._key = SigningKey(b64decode(text.removeprefix(_PRIVATE)))
        self.public = b64encode(bytes(self._key.verify_key)).decode()

    def sign(self, content: bytes) -> bytes:
        return bytes(self._key.sign(content))
