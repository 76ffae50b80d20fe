"""The data set that the dashboard exports, and the models that it sends."""

import io
import zipfile

import msgspec
import pytest

from ethanose.messaging import commands
from ethanose.messaging.commands import Receiver, Reply, RollBack, SendRecordings
from ethanose.messaging.payloads import ModelInfo, Row
from ethanose.modelfile import REFERENCE, load_model
from ethanose.recordings.dataset import read_dataset
from support.broker import wait_for
from support.fleet_messages import alert, evidence, recording_part, state

MODEL_ID = load_model().id


def exposure(desk, name, outcome, boot_id="boot", onset_s=1000):
    """A minute of vapour that begins to rise 10 s before its alert, and 10 minutes either side."""
    about = {"exposure": name, "boot_id": boot_id}
    end = {"time_s": onset_s + 60.0, "duration_s": 60.0, "reason": "faded"}
    rows = tuple(
        Row(onset_s + at_s, (200.0,) * 7, strengths=(3.0 if -10 <= at_s < 60 else 1.0,) * 7)
        for at_s in range(-600, 660, 10)
    )
    desk.hear(alert(time_s=float(onset_s), **about), alert(kind="cleared", **end, **about))
    desk.hear(evidence(rows=rows, **about))
    desk.acknowledge(exposure=name, outcome=outcome)


def pick(desk, name):
    return desk.post("teach", unit="van-1", exposure=name, clean=True)


@pytest.fixture
def export(desk, tmp_path_factory):
    def export(folder=""):
        unpacked, answer = tmp_path_factory.mktemp("dataset"), desk.web.get("/dataset.zip")
        if answer.status_code == 404:
            return {}
        zipfile.ZipFile(io.BytesIO(answer.content)).extractall(unpacked)
        found = read_dataset(unpacked / folder)
        return {each.name.rpartition("_")[2].removesuffix(".csv"): each for each in found}

    return export


def test_only_drinks_and_what_the_owner_picked_teach(desk, export):
    for outcome in "drink", "nothing_found", "sanitiser", "unknown", None:
        exposure(desk, str(outcome).replace("_", ""), outcome, boot_id=str(outcome))
    assert set(export()) == {"drink"}
    assert [pick(desk, name).status_code for name in ("sanitiser", "unknown", "drink")] == [409] * 3
    assert pick(desk, "nothingfound").is_success
    found = export()
    labelled_s = found["drink"].samples.time_s[found["drink"].alcohol]
    assert (labelled_s[0], labelled_s[-1], found["nothingfound"].alcohol.any()) == (
        990,
        1060,
        False,
    )
    desk.acknowledge(exposure="nothingfound", outcome="sanitiser")
    assert set(export()) == {"drink"}


def test_a_neighbouring_exposure_of_unknown_cause_is_never_labelled_clean(desk, export):
    for name, onset_s in ("before", 600), ("picked", 1100), ("after", 1500):
        exposure(desk, name, "nothing_found", onset_s=onset_s)
    pick(desk, "picked")
    desk.hear(recording_part(exposures=3))
    (recording,) = export().values()
    assert 660 < recording.samples.time_s[0] < 1100 < recording.samples.time_s[-1] < 1490


def test_a_fetched_drive_is_used_only_if_it_is_whole_and_its_alerts_are_accounted_for(desk, export):
    exposure(desk, "e1", "drink", boot_id="monday", onset_s=1000)
    rows = tuple(Row(at_s, (200.0,) * 7) for at_s in range(0, 2000, 10))
    desk.hear(
        recording_part(boot_id="monday", exposures=1, rows=rows),
        recording_part(boot_id="clean"),
        recording_part(boot_id="unfinished", last=False),
        recording_part(boot_id="holed", part=1),
        recording_part(boot_id="alerted", exposures=1),
    )
    found = export()
    assert {name: int(each.alcohol.sum()) for name, each in found.items()} == {
        "clean": 0,
        "monday": 8,
    }


def test_units_with_other_sensors_get_a_folder_of_their_own(desk, export):
    desk.hear(recording_part(boot_id="a"), recording_part(boot_id="b"))
    desk.hear(recording_part("small", "c", sensors=("ch0",), rows=(Row(0, (9,)), Row(1, (9,)))))
    assert (set(export("sensors-1")), set(export("sensors-2"))) == ({"a", "b"}, {"c"})


def command_for(desk, unit):
    """What a unit with the owner's key makes of the commands sent to it."""
    receiver = Receiver(unit, "boot", desk.monitor.dispatcher.owner_key)

    def arrived():
        while desk.published:
            topic, payload, _ = desk.published.pop(0)
            assert topic == commands.topic(unit)
            if command := receiver.receive(payload):
                return command
        return None

    return wait_for(arrived)


def reply(desk, unit, command, done, message=""):
    answer = msgspec.json.encode(Reply(command.id, done, message))
    desk.monitor.receive(commands.reply_topic(unit), answer, False)
    wait_for(lambda: desk.monitor.dispatcher.orders(unit)[0].status != "waiting")


def add_model(desk, content):
    return desk.web.post(
        "/api/models", content=content, headers={"content-type": "application/json"}
    )


def test_a_model_is_sent_to_the_units_named_shown_and_rolled_back(desk):
    desk.hear(state("van-1", takes_commands=True), state("van-2"))
    assert add_model(desk, REFERENCE.read_bytes()).json() == {"id": MODEL_ID}
    for units in [], ["van-1", "van-3"]:
        assert "Nothing was sent" in desk.post("send-model", model=MODEL_ID, units=units).text
    assert desk.post("roll-back", units=None).status_code == 409
    desk.post("send-model", model=MODEL_ID, units=["VAN-1"])
    assert f"van-1 Runs 3f9a, which it was installed with. Waiting to take {MODEL_ID}" in desk.text(
        "/models"
    )
    command = command_for(desk, "van-1")
    assert command.action.model == desk.web.get(f"/api/models/{MODEL_ID}").content
    reply(desk, "van-1", command, done=True)
    desk.hear(state(model=ModelInfo(MODEL_ID, True, True, sent=True, previous_id="3f9a")))
    assert "Runs on 1 unit." in desk.text("/models")
    assert "1 unit" in desk.post("roll-back", units=None).text
    assert command_for(desk, "van-1").action == RollBack(MODEL_ID)


def test_a_refusal_is_shown_with_the_units_reason(desk):
    desk.hear(state())
    add_model(desk, REFERENCE.read_bytes())
    desk.post("send-model", model=MODEL_ID, units=None)
    reply(desk, "van-1", command_for(desk, "van-1"), False, "it missed a planted exposure")
    assert "it missed a planted exposure" in desk.text("/models?show=refused")


def test_a_file_that_is_no_model_is_refused_in_one_sentence(desk):
    answer = add_model(desk, b"time_s,ch0\n")
    assert (answer.status_code, answer.text[:34]) == (400, "That file: damaged, or not a model")


def test_fetching_asks_for_clean_drives_and_for_those_that_teach(desk):
    desk.hear(state())
    exposure(desk, "e1", "drink", boot_id="monday")
    exposure(desk, "e2", "sanitiser", boot_id="tuesday")
    desk.post("ask-drives", units=None)
    assert command_for(desk, "van-1").action == SendRecordings(("monday",), 5)
