"""The journal's tables. A new journal goes through the same steps that upgrade an old one."""

import sqlite3

PAGE_BYTES = 4096
WAL_PAGES = 128

# Step n takes a journal from version n to n + 1. A step that has been released never changes.
_STEPS = [
    """
    CREATE TABLE drives (boot_id TEXT PRIMARY KEY, drive BLOB NOT NULL);
    CREATE TABLE alerts (
        position INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        boot_id TEXT NOT NULL,
        delivered INTEGER NOT NULL DEFAULT 0,
        payload BLOB NOT NULL
    );
    CREATE INDEX outbox ON alerts (position) WHERE NOT delivered;
    -- Each row is a zlib stream of little-endian doubles: the columns of `Samples`, in turn.
    CREATE TABLE samples (
        position INTEGER PRIMARY KEY,
        boot_id TEXT NOT NULL,
        first_s REAL NOT NULL,
        last_s REAL NOT NULL,
        columns BLOB NOT NULL
    );
    CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
    """,
    """
    DROP INDEX outbox;
    ALTER TABLE alerts RENAME TO messages;
    -- The last level of the message's topic.
    ALTER TABLE messages ADD leaf TEXT NOT NULL DEFAULT 'alerts';
    ALTER TABLE messages ADD unit TEXT NOT NULL DEFAULT '';
    ALTER TABLE messages ADD journal_id TEXT;
    ALTER TABLE messages ADD number INTEGER;
    -- The latest row of `samples` when the message was written.
    ALTER TABLE messages ADD samples_position INTEGER NOT NULL DEFAULT 0;
    UPDATE messages SET unit = json_extract(CAST(payload AS TEXT), '$.unit')
        WHERE json_valid(CAST(payload AS TEXT));
    CREATE INDEX outbox ON messages (unit, leaf) WHERE NOT delivered;
    CREATE INDEX numbered ON messages (journal_id, leaf, number);
    CREATE INDEX samples_of_drive ON samples (boot_id);
    -- The last number that was given out, and the last that a broker has accepted.
    CREATE TABLE numbers (
        journal_id TEXT NOT NULL,
        leaf TEXT NOT NULL,
        given INTEGER NOT NULL DEFAULT 1,
        accepted INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (journal_id, leaf)
    ) WITHOUT ROWID;
    """,
]
VERSION = len(_STEPS)

# A journal of version 1 cannot be upgraded by a reader, or on a read-only disk. This view lets
# the same queries read it.
_VIEW_OF_VERSION_1 = """
    PRAGMA temp_store = MEMORY;
    CREATE TEMP VIEW messages AS SELECT *, 'alerts' AS leaf, NULL AS journal_id, NULL AS number,
        json_extract(CAST(payload AS TEXT), '$.unit') AS unit FROM alerts;
"""


def prepare_to_write(db: sqlite3.Connection, version: int) -> None:
    """Upgrade the journal. Each step is one transaction, so a power cut cannot leave half of it."""
    if version == 0:
        db.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL")
    # In WAL mode, anything less than FULL loses the latest commits to a power cut.
    db.executescript(f"""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;
        PRAGMA wal_autocheckpoint = {WAL_PAGES};
        PRAGMA journal_size_limit = {WAL_PAGES * PAGE_BYTES};
        PRAGMA cache_size = 32;
    """)
    for reached, step in enumerate(_STEPS[version:], version + 1):
        db.executescript(f"BEGIN IMMEDIATE; {step} PRAGMA user_version = {reached}; COMMIT")


def prepare_to_read(db: sqlite3.Connection, version: int) -> None:
    if version == 1:
        db.executescript(_VIEW_OF_VERSION_1)
