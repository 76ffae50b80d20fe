"""The owner's signed commands, sent through a broker to a running unit."""

from contextlib import contextmanager
from itertools import count

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from ethanose.messaging import commands, parts, topics
from ethanose.messaging.commands import Reply, RollBack, SendRecordings, TakeModel
from ethanose.messaging.payloads import RecordingPart, encode
from ethanose.messaging.signing import OwnerKey
from ethanose.modelfile import save_model
from ethanose.unit.model_choice.sent import FOLDER, KEPT
from support.broker import wait_for
from support.unit_rig import CALIBRATED, MODEL, Paced, air, drive, faults, outbox, running, states

CLEAN = air(200)
DEAF = replace(MODEL, policy=replace(MODEL.policy, raise_after_s=1e6), made={"deaf": True})


def variant(number):
    return replace(MODEL, made={"variant": number})


def take(model):
    return TakeModel(encode(model))


@pytest.fixture
def key(tmp_path):
    return OwnerKey(tmp_path / "owner.key")


@pytest.fixture
def owned(online, key):
    return replace(online, owner_key=key.public)


@pytest.fixture
def start(heard, key):
    """`with start(settings) as order:` runs a unit, and `order(action)` gives its reply."""
    serials = count()

    @contextmanager
    def unit(settings, samples=CLEAN):
        with running(
            settings, Paced(samples, MODEL.for_sensors(settings.sensors or MODEL.sensors)), 0
        ) as service:
            boot_id = service.state().boot_id
            wait_for(lambda: [state for state in states(heard) if state.boot_id == boot_id])

            def send(action, key=key):
                serial = next(serials)
                packed = commands.pack(action)
                for part in commands.seal(key, "van", boot_id, serial, f"c{serial}", packed):
                    heard.client.publish(commands.topic("van"), part)
                return f"c{serial}"

            def order(action):
                command_id = send(action)
                return wait_for(lambda: replies(heard).get(command_id))

            order.send, order.state = send, service.state
            yield order

    return unit


def replies(heard):
    found = (
        msgspec.json.decode(each, type=Reply) for each in heard.on(commands.reply_topic("van"))
    )
    return {reply.command_id: reply for reply in found}


def test_a_model_is_taken_kept_across_a_restart_and_rolled_back(owned, start):
    first, second = variant(1), variant(2)
    with start(owned) as order:
        assert order.state().takes_commands and not order(RollBack(MODEL.id)).done
        assert not order.state().faults
        assert all(order(take(model)).done for model in (first, second, second))
    with start(owned) as order:
        model = order.state().model
        assert (model.id, model.sent, model.previous_id) == (second.id, True, first.id)
        assert order(RollBack(second.id)).done and order(RollBack(second.id)).done
        assert order.state().model.id == first.id
        assert order(RollBack(first.id)).done
    model = drive(owned, air(1)).state().model
    assert (model.id, model.sent, model.previous_id) == (MODEL.id, False, None)
    assert not list((owned.state_dir / FOLDER).glob("model-*"))


@pytest.mark.parametrize(
    ("content", "why"), [(encode(DEAF), "planted exposure"), (b"{}", "the file that was sent")]
)
def test_a_model_that_cannot_do_the_job_is_refused_and_the_unit_says_so(owned, start, content, why):
    with start(owned) as order:
        order(take(variant(1)))
        reply = order(TakeModel(content))
        assert not reply.done and why in reply.message and why in faults(order.state())["model"]
        assert order.state().model.id == variant(1).id
    assert drive(owned, air(1)).state().model.id == variant(1).id
    assert len(list((owned.state_dir / FOLDER).glob("model-*"))) == 1


def test_a_sent_model_gives_way_to_a_new_classifier_in_the_settings_or_if_damaged(
    owned, start, tmp_path
):
    save_model(path := tmp_path / "model.json", MODEL)
    settings = replace(owned, model=path)
    with start(settings) as order:
        assert all(order(take(variant(number))).done for number in range(KEPT + 1))
    save_model(path, replace(MODEL, threshold=0.3, made={"calibrated": "today"}))
    assert drive(settings, air(1)).state().model.id == variant(KEPT).id
    assert len(list((owned.state_dir / FOLDER).glob("model-*"))) == KEPT

    (owned.state_dir / FOLDER / f"model-{variant(KEPT).id}.json").write_bytes(b"{")
    state = drive(settings, air(1)).state()
    assert state.model.id == variant(KEPT - 1).id and "damaged" in faults(state)["model"]

    save_model(path, local := replace(MODEL, policy=replace(MODEL.policy, clear_after_s=77.0)))
    assert drive(settings, air(1)).state().model.id == local.id


def test_a_strangers_command_and_any_to_a_unit_with_no_key_do_nothing(
    online, owned, start, heard, tmp_path
):
    with start(online) as order:
        order.send(take(variant(1)))
        assert not order.state().takes_commands
    with start(owned) as order:
        order.send(take(variant(1)), key=OwnerKey(tmp_path / "stranger.key"))
        last = order(RollBack("none"))
        assert order.state().model.id == MODEL.id and list(replies(heard)) == [last.command_id]


def test_the_latest_clean_drives_and_any_named_one_are_sent_whole(offline, owned, start, heard):
    drives = air(200, start_s=0), air(400, (200, 300)), air(130), air(150), air(60)
    old, drink, *wanted, _short = (drive(offline, each).state().boot_id for each in drives)
    with start(owned) as order:
        assert not order(SendRecordings(("unknown",))).done
        reply = order(SendRecordings((drink, "gone"), clean_drives=2))
        assert reply.message == "sending 3 drives; the journal no longer holds gone"
        sent = lambda: heard.on(topics.recordings("van"), RecordingPart)  # noqa: E731
        wait_for(lambda: sum(part.last for part in sent()) == 3)
        wait_for(lambda: not outbox(owned.state_dir, "recordings"))
    for boot_id, samples in zip((drink, *wanted), drives[1:], strict=False):
        own = [part for part in sent() if part.boot_id == boot_id]
        assert parts.complete(own) and own[0].exposures == (boot_id == drink)
        assert np.array_equal(parts.join(own).samples.values, samples.values)
    assert old not in {part.boot_id for part in sent()}


def test_a_unit_keeps_its_own_calibration_and_sensors_under_a_sent_model(owned, start, tmp_path):
    sensors = ("ch0", "ch1")
    theirs = replace(CALIBRATED, unit_id="other-van")
    with start(replace(owned, sensors=sensors), air(10, model=MODEL.for_sensors(sensors))) as order:
        assert order(take(theirs)).done
        assert len(order.state().sensors) == 2 and not order.state().model.calibrated
    save_model(path := tmp_path / "model.json", replace(CALIBRATED, unit_id="van"))
    with start(replace(owned, model=path)) as order:
        assert order(take(variant(1))).done and order.state().model.calibrated
