from contextlib import ExitStack, closing

import pytest

from ethanose.unit.journal.database import FILE_NAME, Journal, PowerOn
from ethanose.unit.journal.ownership import Identity
from ethanose.unit.journal.recovery import Store


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(tmp_path / FILE_NAME, writable=True)) as opened:
        yield opened


@pytest.fixture
def start(tmp_path):
    """`start()` opens the store as a unit does when it starts, and closes the one before."""
    with ExitStack() as stores:

        def open_store(unit_id="van-1", board=None, boot_id="boot", folder=tmp_path, cap_mb=2):
            stores.close()
            me, drive = Identity(unit_id, "unit-default", board), PowerOn(boot_id, ("a", "b"))
            return stores.enter_context(closing(Store(folder, cap_mb, me, drive)))

        yield open_store
