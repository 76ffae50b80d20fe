"""Writing the settings, and the files beside them that hold secrets."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ethanose.files import replacing
from ethanose.unit.settings import EXAMPLE_FILE

SERVICE_GROUP = "ethanose"


def write_settings(path: Path, table: Mapping[str, Any]) -> Path | None:
    """Returns where the file that was there is kept, since its owner may have written in it."""
    text, kept = render(table).encode(), None
    if path.exists() and path.read_bytes() not in (text, EXAMPLE_FILE.read_bytes()):
        kept = path.with_name(f"{path.name}.before-setup")
        with replacing(kept) as draft:
            shutil.copy(path, draft)
    with replacing(path) as draft:
        draft.write_bytes(text)
        draft.chmod(0o644)
    return kept


def write_secret(path: Path, content: bytes) -> None:
    """Only this user can read it, and the service's group where there is one."""
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(content)
        with suppress(LookupError, PermissionError):
            shutil.chown(draft, group=SERVICE_GROUP)
            draft.chmod(0o640)


def render(table: Mapping[str, Any]) -> str:
    """The example file, with all its explanations, and the values of `table` filled in."""
    return "".join(f"{line}\n" for line in _lines(table))


def _lines(table: Mapping[str, Any]) -> Iterator[str]:
    section, values = "", table
    for line in EXAMPLE_FILE.read_text(encoding="utf-8").splitlines():
        if heading := re.fullmatch(r"#?(\[(\w+)\])", line):
            section, values = heading[2], table.get(heading[2], {})
            yield heading[1] if values else line
        elif not (setting := re.fullmatch(r"#?((\w+) = .*)", line)):
            yield line
        elif section != "places" or not values:
            key = setting[2]
            yield _assignment(key, values[key]) if key in values else f"#{setting[1]}"
    # [places] is last in the example, and its keys are the owner's.
    yield from (_assignment(*each) for each in table.get("places", {}).items())


def _assignment(key: str, value: object) -> str:
    def toml(value: object) -> str:  # JSON is also TOML, once the character DEL is escaped
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

    return f"{key if re.fullmatch(r'[A-Za-z0-9_]+', key) else toml(key)} = {toml(value)}"
