"""Brokers that lose or refuse messages, and cards that move between units."""

import shutil

import pytest
from msgspec.structs import replace

from ethanose.messaging import topics
from ethanose.messaging.gaps import Gaps
from ethanose.messaging.payloads import Resend, encode
from ethanose.owner.export import reading
from ethanose.unit.identity import default_unit_id
from ethanose.unit.service import delivery, uplink
from support.broker import Listener, Mosquitto, wait_for
from support.hosted_broker import HostedBroker
from support.unit_rig import (
    Paced,
    air,
    alerts,
    drive,
    evidence,
    faults,
    ids,
    journalled,
    outbox,
    running,
    states,
    summaries,
)

DRINK = air(500, (200, 300))


def test_what_a_subscriber_missed_is_noticed_while_parked_and_fetched_at_the_next_start(
    online, mosquitto
):
    drive(online, DRINK)
    missed, gaps = journalled(online.state_dir), Gaps()
    with Listener(mosquitto.broker) as heard:
        gaps.hear_state(wait_for(lambda: states(heard))[0])
        assert (gaps.missing(), gaps.missing("drives")) == (2, 1) and gaps.missing("evidence")
        with running(online, Paced(DRINK), 0):
            state = wait_for(lambda: [each for each in states(heard)[1:] if each.journal_id])[0]
            gaps.requests(state, 0)
            for request in gaps.requests(state, 10):
                heard.client.publish(topics.resend("van"), encode(request))
            wait_for(lambda: len(evidence(heard)) == gaps.missing("evidence") and summaries(heard))
            wait_for(lambda: len(alerts(heard)) == 2)
    assert alerts(heard) == [replace(alert, resent=True) for alert in missed]
    for message in *alerts(heard), *evidence(heard), *summaries(heard):
        gaps.hear(message)
    assert gaps.requests(state, 1000) == [] and not gaps.lost()


def test_requests_to_resend_are_limited_and_nonsense_is_ignored(online, heard, monkeypatch):
    monkeypatch.setattr(delivery, "RESENDABLE", 3)
    journal_id = drive(online, DRINK).state().journal_id
    wait_for(lambda: summaries(heard))
    heard.messages.clear()

    def ask(topic, *numbers, journal_id=journal_id):
        request = Resend(
            unit="van", clock_synced=True, journal_id=journal_id, topic=topic, numbers=numbers
        )
        heard.client.publish(topics.resend("van"), encode(request))

    with running(online, Paced(DRINK), 0):
        wait_for(lambda: b"online" in heard.on(topics.status("van")))
        heard.client.publish(topics.resend("van"), b"\xff{")
        ask("evidence", 1, journal_id="another")
        for round_ in range(1, 4):
            ask("alerts", 1, 2)
            ask("drives", 1)  # which goes only after any alert, and so shows that they are done
            wait_for(lambda: len(summaries(heard)) == round_)  # noqa: B023
            wait_for(lambda: not outbox(online.state_dir, "drives"))
    assert [alert.number for alert in alerts(heard)] == [1, 2, 1] and not evidence(heard)


def test_a_passing_refusal_of_the_state_is_a_fault_and_is_soon_over(
    offline, mosquitto, heard, monkeypatch, caplog
):
    monkeypatch.setattr(uplink, "REFUSED_S", (0.2, 0.2))
    with HostedBroker(mosquitto) as hosted:
        hosted.refuse.update({topics.state("van"): 2, topics.status("van"): 1})
        with running(replace(offline, broker=hosted.broker), Paced(DRINK), 0):
            wait_for(lambda: heard.on(topics.status("van")) == [b"online"])
            wait_for(lambda: states(heard) and not faults(states(heard)[-1]))
    assert "broker: " in caplog.text and "Quota exceeded" in caplog.text


def test_refused_evidence_holds_back_no_alert_and_no_summary(offline, mosquitto, heard):
    with HostedBroker(mosquitto) as hosted:
        hosted.refuse[topics.evidence("van")] = 1000
        service = drive(replace(offline, broker=hosted.broker), DRINK)
    wait_for(lambda: len(alerts(heard)) == 2 and summaries(heard))
    assert "evidence wait" in faults(service.state())["broker"]
    assert outbox(offline.state_dir, "evidence")


def test_a_cloned_card_sends_its_originals_alerts_under_the_originals_name(
    offline, online, heard, tmp_path
):
    original = drive(offline, air(330, (200, 900))).state()
    shutil.copytree(offline.state_dir, tmp_path / "clone")
    clone = drive(replace(online, unit_id="van-2", state_dir=tmp_path / "clone"), air(10)).state()
    wait_for(lambda: [alert.kind for alert in alerts(heard)] == ["raised", "cleared"])
    assert {alert.unit for alert in alerts(heard)} == {"van"}
    assert not heard.on(topics.alerts("van-2")) and not heard.on(topics.evidence("van-2"))
    assert clone.journal_id != original.journal_id and "alerts" not in clone.sent


@pytest.mark.parametrize("queue", [1000, 0], ids=["it refuses", "it hangs up too"])
def test_where_a_clone_may_not_send_them_they_stay_and_keep_nothing_back(
    offline, program, tmp_path, queue
):
    drive(replace(offline, unit_id="original"), DRINK)
    theirs = outbox(offline.state_dir)
    config = f"allow_anonymous true\nmax_queued_messages {queue}"
    acl = "topic readwrite ethanose/van/#\ntopic readwrite homeassistant/#"
    with (
        Mosquitto(program("mosquitto"), tmp_path, acl=acl, config=config) as server,
        Listener(server.broker) as heard,
    ):
        state = drive(replace(offline, broker=server.broker), DRINK).state()
        wait_for(lambda: len(set(ids(alerts(heard)))) == 2)
    assert {alert.boot_id for alert in alerts(heard)} == {state.boot_id} and not state.faults
    assert outbox(offline.state_dir) == theirs


def test_alerts_from_before_a_unit_was_given_a_name_go_out_under_that_name(offline, online, heard):
    drive(replace(offline, unit_id=default_unit_id()), air(330, (200, 900)))
    drive(online, air(10))
    wait_for(lambda: len(alerts(heard)) == 2)
    assert [(alert.unit, alert.number) for alert in alerts(heard)] == [("van", 1), ("van", 2)]
    with reading(offline.state_dir) as journal:
        assert not [name for name in journal.notes() if " of " in name]
