"""One file that holds the whole server, made while the server runs."""

import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from ethanose.errors import EthanoseError
from ethanose.files import check_outputs, replacing
from ethanose.server.layout import Layout

_WORKING_FILES = "-wal", "-shm", "-journal", ".lock"  # SQLite's, and the dashboard's lock


def back_up(layout: Layout, out: Path) -> None:
    """Write a gzipped tar file, with its paths relative to the root, that only its owner reads."""
    layout.require_installed()
    folders = layout.settings, layout.mosquitto, layout.state
    if any(out.resolve().is_relative_to(folder.resolve()) for folder in folders):
        raise EthanoseError(f"{out}: is among the files to back up; choose another folder")
    check_outputs([out])
    if out.exists() and not _is_backup(out, layout):
        raise EthanoseError(f"{out}: is not an earlier backup, so it is kept; choose another name")
    with replacing(out) as draft:
        draft.touch(mode=0o600)
        with tarfile.open(draft, "w:gz", compresslevel=1) as archive:
            for path in [each for folder in folders for each in (folder, *folder.rglob("*"))]:
                name = str(path.relative_to(layout.root))
                if path.suffix == ".sqlite" and not path.is_symlink():
                    _add_database(archive, path, name, out.parent)
                elif not name.endswith(_WORKING_FILES):
                    archive.add(path, name, recursive=False)


def _is_backup(path: Path, layout: Layout) -> bool:
    """Tell a backup from any other archive, by the folder that it begins with."""
    try:
        with tarfile.open(path) as archive:
            first = archive.next()
    except (tarfile.TarError, EOFError):
        return False
    return first is not None and layout.root / first.name == layout.settings


def _add_database(archive: tarfile.TarFile, path: Path, name: str, scratch: Path) -> None:
    """SQLite copies it as of one moment. A plain copy of a file in use could be torn."""
    with tempfile.NamedTemporaryFile(dir=scratch) as copy:
        try:
            with (
                closing(sqlite3.connect(path, timeout=30)) as live,
                closing(sqlite3.connect(copy.name)) as snapshot,
            ):
                # This gives up on a file that stays locked, for which `backup` would wait for ever.
                live.executescript("BEGIN; SELECT count(*) FROM sqlite_master;")
                live.backup(snapshot)
        except sqlite3.Error as error:
            raise EthanoseError(f"{path}: could not be copied ({error})") from None
        archive.add(copy.name, name)
