"""Signed commands: only the owner's work, once, on their own unit, and they reach parked ones."""

import random
import subprocess
import sys
from concurrent.futures import Future

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.errors import EthanoseError
from ethanose.messaging import commands, dispatch
from ethanose.messaging.car_file import CarFile, read_car_file, write_car_file
from ethanose.messaging.commands import (
    Command,
    Receiver,
    Reply,
    RollBack,
    SendRecordings,
    TakeModel,
)
from ethanose.messaging.dispatch import Dispatcher
from ethanose.messaging.payloads import MAX_BYTES, encode
from ethanose.messaging.signing import OwnerKey, check_public_key
from support.broker import wait_for
from support.fleet_messages import state

LARGE = TakeModel(random.Random(0).randbytes(40_000))


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return OwnerKey(tmp_path_factory.mktemp("owner") / "owner.key")


def seal(key, action=LARGE, unit="van-1", boot_id="boot", serial=5):
    return commands.seal(key, unit, boot_id, serial, "c1", commands.pack(action))


def receive(receiver, parts):
    return [receiver.receive(part) for part in parts][-1]


@given(st.permutations(range(3)))
def test_a_command_is_whole_once_its_parts_have_come_in_any_order(key, order):
    parts, receiver = seal(key), Receiver("van-1", "boot", key.public)
    assert max(map(len, parts)) <= MAX_BYTES
    got = [receiver.receive(parts[index]) for index in [order[0], *order]]
    assert got == [None, None, None, Command("c1", LARGE)]


def test_only_the_owners_command_for_this_unit_and_this_drive_is_taken(key, tmp_path):
    receiver = Receiver("van-1", "boot", key.public)
    for parts, cause in [
        (seal(OwnerKey(tmp_path / "other.key")), "did not sign"),
        (seal(key, unit="van-2"), "another unit"),
        (seal(key, boot_id="yesterday"), "old one"),
    ]:
        with pytest.raises(EthanoseError, match=cause):
            receiver.receive(parts[0])
    with pytest.raises(EthanoseError, match="no owner_key"):
        Receiver("van-1", "boot", None).receive(seal(key)[0])


def test_a_command_cannot_be_played_again_nor_an_earlier_one_after_it(key):
    receiver, small = Receiver("van-1", "boot", key.public), RollBack("3f9a")
    assert receive(receiver, seal(key, small, serial=5))
    receiver.receive(seal(key, serial=7)[0])
    for serial in 4, 5, 6:
        with pytest.raises(EthanoseError, match="old one"):
            receive(receiver, seal(key, small, serial=serial))
    assert receive(receiver, seal(key, serial=7)[1:])
    with pytest.raises(EthanoseError, match="old one"):
        receive(receiver, seal(key, serial=7))


@given(st.binary(max_size=100), st.integers(0, 10_000))
def test_junk_or_a_changed_bit_is_refused_and_spoils_nothing(key, junk, place):
    (first, *rest), receiver = seal(key), Receiver("van-1", "boot", key.public)
    receiver.receive(first)
    changed = bytearray(rest[0])
    changed[place] ^= 1
    for payload in junk, bytes(changed):
        with pytest.raises(EthanoseError):
            receiver.receive(payload)
    assert receive(receiver, rest) == Command("c1", LARGE)


def test_too_large_a_model_is_refused_before_it_is_sent():
    with pytest.raises(EthanoseError, match="at most 2,000,000"):
        commands.pack(TakeModel(random.Random(0).randbytes(2_100_000)))


def test_the_signature_library_is_not_loaded_before_a_command_comes(key):
    code = (
        "import sys; from ethanose.messaging.commands import Receiver;"
        f"Receiver('van-1', 'boot', {key.public!r}); sys.exit('nacl' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_key_is_private_lasts_and_is_never_made_anew_over_a_damaged_one(tmp_path):
    path = tmp_path / "owner.key"
    assert check_public_key(OwnerKey(path).public) == OwnerKey(path).public
    assert path.stat().st_mode & 0o077 == 0
    with pytest.raises(EthanoseError, match="not the owner's public key"):
        check_public_key(path.read_text("ascii").strip())
    path.write_bytes(b"\xff")
    with pytest.raises(EthanoseError, match="restore it"):
        OwnerKey(path)


def test_a_cars_file_is_private_and_reads_back(key, tmp_path):
    login = {"url": "example.com", "username": "van-1", "password": "hush"}
    car = CarFile(unit_id="van-1", ca_certificate="PEM", owner_key=key.public, **login)
    write_car_file(path := tmp_path / "car.json", car)
    assert path.stat().st_mode & 0o077 == 0
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_car_file(path) == car and "hush" not in repr(car)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(EthanoseError, match="copy it again"):
        read_car_file(path)


class Fleet:
    """Units that are handed their messages directly. `got` holds (unit, command)."""

    def __init__(self, folder):
        self.dispatcher, self.receivers, self.got = Dispatcher(folder, self._deliver), {}, []

    def start(self, unit, boot_id="boot"):
        self.receivers[unit] = Receiver(unit, boot_id, self.dispatcher.owner_key)
        self.dispatcher.heard(state(unit, boot_id=boot_id))

    def reply(self, index, done=True, message=""):
        unit, command = wait_for(lambda: self.got[index:])[0]
        self.dispatcher.replied(unit, encode(Reply(command.id, done, message)))

    def statuses(self):
        return {order.unit: order.status for order in self.dispatcher.orders()}

    def settle(self):
        """Wait until everything before has been sent, by sending something after it."""
        self.start("last")
        count = len(self.got)
        self.dispatcher.order(["last"], SendRecordings())
        wait_for(lambda: "last" in [unit for unit, _ in self.got[count:]])
        self.dispatcher.forget("last")
        self.got = [each for each in self.got if each[0] != "last"]
        return [(unit, command.action) for unit, command in self.got]

    def _deliver(self, topic, payload):
        unit = topic.split("/")[1]
        if command := self.receivers[unit].receive(payload):
            self.got.append((unit, command))
        answer = Future()
        answer.set_result(None)
        return answer


def test_an_order_outlives_a_restart_and_reaches_a_parked_unit_at_its_next_start(tmp_path):
    with (fleet := Fleet(tmp_path)).dispatcher:
        fleet.start("driving")
        fleet.dispatcher.order(["driving", "parked"], LARGE)
        fleet.reply(0, done=False, message="it misses a planted drink")
        wait_for(lambda: fleet.statuses() == {"driving": "refused", "parked": "waiting"})
    with (fleet := Fleet(tmp_path)).dispatcher:
        assert fleet.dispatcher.orders("driving")[0].message == "it misses a planted drink"
        fleet.start("driving", "next"), fleet.start("parked")
        fleet.reply(0)
        wait_for(lambda: fleet.statuses()["parked"] == "done")
        fleet.start("parked", "next")
        assert fleet.settle() == [("parked", LARGE)]


def test_without_a_reply_it_is_sent_again_but_not_at_each_heartbeat(tmp_path, monkeypatch):
    with (fleet := Fleet(tmp_path)).dispatcher:
        fleet.dispatcher.order(["van-1"], LARGE)
        monkeypatch.setattr(dispatch, "FIRST_RESEND_S", 1e6)
        for _ in range(2):
            fleet.start("van-1")
            assert len(fleet.settle()) == 1
        monkeypatch.setattr(dispatch, "FIRST_RESEND_S", 0.0)
        for count in 2, 3:
            fleet.start("van-1", "next")
            assert len(fleet.settle()) == count


def test_nothing_is_sent_to_a_unit_whose_heartbeats_have_stopped_until_it_is_heard(tmp_path):
    with (fleet := Fleet(tmp_path)).dispatcher:
        fleet.start("van-1")
        fleet.dispatcher.heard(state(heartbeat_s=0.0))
        fleet.dispatcher.order(["van-1"], LARGE)
        assert fleet.settle() == []
        fleet.dispatcher.heard(state())
        assert fleet.settle() == [("van-1", LARGE)]


def test_a_later_model_replaces_one_that_waits_and_an_old_reply_does_not_settle_it(tmp_path):
    with (fleet := Fleet(tmp_path)).dispatcher:
        fleet.start("van-1")
        fleet.dispatcher.order(["van-1", "van-2"], LARGE)
        fleet.settle()
        fleet.dispatcher.order(["van-1", "van-2"], TakeModel(b"later"))
        fleet.reply(0)
        fleet.start("van-2")
        assert fleet.settle()[1:] == [(unit, TakeModel(b"later")) for unit in ("van-1", "van-2")]
        assert set(fleet.statuses().values()) == {"waiting"}


def test_rolling_back_calls_off_a_model_that_has_not_arrived(tmp_path):
    with (fleet := Fleet(tmp_path)).dispatcher:
        fleet.start("driving")
        fleet.dispatcher.order(["driving", "parked"], LARGE)
        fleet.reply(0)
        fleet.dispatcher.roll_back({"driving": "new", "parked": "old"})
        fleet.start("parked")
        assert fleet.settle() == [("driving", LARGE), ("driving", RollBack("new"))]
