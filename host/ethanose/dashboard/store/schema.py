"""The tables of the dashboard's file, and the way up from its earlier version."""

import hashlib
import secrets
import unicodedata

VERSION = 2
APPLICATION_ID = int.from_bytes(b"EtDb")

_UNCHANGED_SINCE_VERSION_1 = """
CREATE TABLE dashboard (client_id TEXT NOT NULL, settings BLOB NOT NULL);
CREATE TABLE units (name TEXT PRIMARY KEY, seen_s REAL) WITHOUT ROWID;
CREATE TABLE deleted (mark BLOB PRIMARY KEY) WITHOUT ROWID;  -- so that a repeat stays deleted
"""
_NEW_IN_VERSION_2 = """
ALTER TABLE dashboard ADD COLUMN connection BLOB NOT NULL DEFAULT '{}';
CREATE TABLE reports (unit TEXT PRIMARY KEY REFERENCES units ON DELETE CASCADE, kept BLOB NOT NULL);

CREATE TABLE exposures (
    key INTEGER PRIMARY KEY, unit TEXT NOT NULL, id TEXT NOT NULL,
    listed_s REAL NOT NULL,  -- when it began, or when it arrived if that is unknown
    received_s REAL NOT NULL,  -- when its latest alert arrived
    waiting INTEGER NOT NULL,
    acknowledged_stage INTEGER NOT NULL DEFAULT 0, acknowledged_s REAL,
    outcome TEXT, clean INTEGER NOT NULL DEFAULT 0,
    alerts BLOB NOT NULL, progress BLOB,
    UNIQUE (unit, id)
);
CREATE INDEX exposures_by_time ON exposures (listed_s, key, unit, waiting);
CREATE INDEX exposures_by_unit ON exposures (unit, listed_s, key, waiting);
CREATE INDEX exposures_by_arrival ON exposures (received_s);
CREATE INDEX exposures_waiting ON exposures (unit) WHERE waiting;
CREATE INDEX exposures_that_teach ON exposures (unit) WHERE outcome = 'drink' OR clean;
CREATE TABLE notes (
    exposure INTEGER NOT NULL REFERENCES exposures ON DELETE CASCADE,
    time_s REAL NOT NULL, who TEXT NOT NULL, outcome TEXT, text TEXT NOT NULL, folded TEXT NOT NULL
);
CREATE INDEX notes_by_exposure ON notes (exposure);

CREATE TABLE parts (
    unit TEXT NOT NULL,
    kind TEXT NOT NULL,  -- 'evidence' or 'live' for an exposure, 'recording' for a whole drive
    subject TEXT NOT NULL,  -- the exposure's id, or the drive's boot id
    part INTEGER NOT NULL, last INTEGER NOT NULL, received_s REAL NOT NULL, payload BLOB NOT NULL,
    PRIMARY KEY (unit, kind, subject, part)
);
CREATE INDEX parts_by_arrival ON parts (received_s);
CREATE INDEX parts_of_recordings ON parts (unit, subject, part, last) WHERE kind = 'recording';

CREATE TABLE drives (
    unit TEXT NOT NULL, boot_id TEXT NOT NULL, listed_s REAL NOT NULL, received_s REAL NOT NULL,
    waiting INTEGER NOT NULL, drive BLOB NOT NULL,
    PRIMARY KEY (unit, boot_id)
);
CREATE INDEX drives_by_time ON drives (unit, listed_s);
CREATE INDEX drives_by_arrival ON drives (received_s);
CREATE INDEX drives_waiting ON drives (unit) WHERE waiting;

CREATE TABLE accounts (
    folded TEXT PRIMARY KEY, name TEXT NOT NULL, owner INTEGER NOT NULL,
    salt BLOB NOT NULL, hash BLOB NOT NULL
);
CREATE TABLE sessions (
    digest BLOB PRIMARY KEY, name TEXT NOT NULL, owner INTEGER NOT NULL, until_s REAL NOT NULL
);
CREATE TABLE activity (
    time_s REAL NOT NULL, who TEXT NOT NULL, what TEXT NOT NULL, unit TEXT, exposure_id TEXT
);
CREATE INDEX activity_by_time ON activity (time_s);
CREATE INDEX activity_by_unit ON activity (unit, exposure_id);
CREATE TABLE models (id TEXT PRIMARY KEY, about BLOB NOT NULL, payload BLOB NOT NULL);
"""

# Version 1 had a row for each alert and one note for each exposure, with no name on it.
FROM_VERSION_1 = f"""
BEGIN;
ALTER TABLE exposures RENAME TO old;
{_NEW_IN_VERSION_2}
INSERT INTO exposures (
    unit, id, listed_s, received_s, waiting, acknowledged_stage, acknowledged_s, alerts
)
SELECT unit, id, listed_s, received_s, waiting,
    iif(acknowledged_s IS NULL, 0, 1 + (NOT waiting AND instr(alerts, '"kind":"sustained"') > 0)),
    acknowledged_s, CAST(alerts AS BLOB)
FROM (
    SELECT *, (
        SELECT '[' || group_concat(printf('[%s,%!.17g]', payload, received_s)) || ']' FROM (
            SELECT CAST(payload AS TEXT) AS payload, received_s FROM alerts
            WHERE unit = old.unit AND exposure_id = old.id
            ORDER BY instr('raised sustained cleared', json_extract('' || payload, '$.kind'))
        )
    ) AS alerts FROM old ORDER BY listed_s, unit, id
);
INSERT INTO notes SELECT key, old.acknowledged_s, '', NULL, note, fold(note)
FROM old JOIN exposures USING (unit, id) WHERE old.acknowledged_s IS NOT NULL;
DROP TABLE alerts;
DROP TABLE old;
UPDATE dashboard SET connection = '{{"logins": null}}';
PRAGMA user_version = {VERSION};
COMMIT;
"""


def creation() -> str:
    # 23 characters is the longest client id that every broker must accept.
    return f"""
    BEGIN;
    {_UNCHANGED_SINCE_VERSION_1}
    INSERT INTO dashboard VALUES ('dashboard{secrets.token_hex(7)}', '{{}}');
    {_NEW_IN_VERSION_2}
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {VERSION};
    COMMIT;
    """


def mark(*names: str) -> bytes:
    """Recognises something that was deleted, without saying what it was."""
    return hashlib.blake2b("/".join(names).encode(), digest_size=16).digest()


def fold(text: str) -> str:
    """One spelling for all that differ only in case, or in how an accent was typed."""
    # Turkish pairs I with a dotless i, and i with a dotted capital. All four count as one.
    folded = unicodedata.normalize("NFKC", text).casefold()
    return folded.replace("i\u0307", "i").replace("\u0131", "i")
