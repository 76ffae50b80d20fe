import json
import time
from pathlib import Path

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.errors import EthanoseError
from ethanose.messaging import payloads, topics
from ethanose.messaging.broker import Broker
from ethanose.messaging.clock import clock_synced, time_source
from ethanose.messaging.discovery import discovery
from ethanose.messaging.payloads import ImpairmentScore, decode, encode

DOCS = Path(__file__).parents[2] / "docs"
SCORE = ImpairmentScore(unit="van", clock_synced=True, source="watch", risk=0.25)


def test_the_published_schema_is_current():
    published = json.loads((DOCS / "mqtt.schema.json").read_text(encoding="utf-8"))
    cure = "python -m ethanose.messaging.payloads > docs/mqtt.schema.json"
    assert published == json.loads(encode(payloads.schema())), cure


def test_the_manual_names_every_field():
    manual = (DOCS / "mqtt.md").read_text(encoding="utf-8")
    fields = {field for kind in payloads.PAYLOADS for field in kind.__struct_fields__}
    assert {field for field in fields if f"`{field}`" not in manual} == set()


def test_a_field_from_a_later_release_is_ignored_and_a_later_version_is_refused():
    sent = json.loads(encode(SCORE))
    assert decode(ImpairmentScore, encode(sent | {"new": 1})) == SCORE
    with pytest.raises(EthanoseError, match="newer Ethanose"):
        decode(ImpairmentScore, encode(sent | {"version": 2}))


def test_an_oversized_message_is_refused():
    with pytest.raises(EthanoseError, match="over the limit"):
        decode(ImpairmentScore, encode(SCORE) + b" " * payloads.MAX_BYTES)


@given(st.integers(0, 150), st.binary(max_size=8))
def test_a_damaged_message_is_read_or_refused_in_one_line(at, junk):
    sent = encode(SCORE)
    try:
        assert 0 <= (decode(ImpairmentScore, sent[:at] + junk + sent[at + 1 :]).risk or 0) <= 1
    except EthanoseError as error:
        assert "not a valid" in str(error) or "newer" in str(error)


@pytest.mark.parametrize("name", ["", "a/b", "#", "van 1", "van\n", "é", "x" * 65])
def test_a_name_that_would_change_a_topic_is_refused(name):
    with pytest.raises(EthanoseError, match="use 1 to 64"):
        topics.alerts(name)


def test_topics_split_into_unit_and_leaf():
    assert topics.split(topics.impairment("van", "watch")) == ("van", "impairment/watch")
    assert topics.impairment(topics.ANY, topics.ANY) == "ethanose/+/impairment/+"


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("broker.example", ("broker.example", 8883, True)),
        ("broker.example:1883", ("broker.example", 1883, True)),
        ("MQTT://[::1]/", ("::1", 1883, False)),
        ("mqtts://broker.example:443", ("broker.example", 443, True)),
    ],
)
def test_only_mqtt_urls_go_without_tls(url, address):
    assert Broker(url).address == address


@pytest.mark.parametrize(
    "url", ["", "http://a", "mqtt://me:s3cret@a", "me:s3cret", "a:99999", "a/b"]
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(EthanoseError, match="URL must") as raised:
        Broker(url)
    assert "s3cret" not in str(raised.value)


def test_certificates_without_tls_and_files_that_are_not_certificates_are_refused(tmp_path):
    (junk := tmp_path / "junk").write_text("junk", encoding="utf-8")
    with pytest.raises(EthanoseError, match="write mqtts://"):
        Broker("mqtt://a", ca_file=junk)
    for file in {"ca_file": junk}, {"ca_file": tmp_path / "gone"}, {"cert_file": junk}:
        with pytest.raises(EthanoseError, match="not a readable PEM"):
            Broker("a", **file).tls_context()


@pytest.mark.skipif("sys.platform != 'linux'")
def test_the_clock_is_synced_once_timesyncd_says_so(tmp_path):
    assert not clock_synced(tmp_path, tmp_path)
    (tmp_path / "synchronized").touch()
    assert clock_synced(tmp_path, tmp_path)


@pytest.mark.skipif("sys.platform != 'linux'")
@pytest.mark.parametrize(
    ("system_s", "chip", "trusted"),
    [
        (1.8e9, "1800000002\n", True),
        (1.8e9, "37\n", False),  # a Pi 5 with no cell, whose clock was set from a file
        (946_684_837, "946684837\n", False),  # a chip that lost its time, and set the clock
        (1.8e9, "1800003600\n", False),  # the clock was not set from this chip
        (1.8e9, "", False),
    ],
)
def test_a_clock_chip_is_trusted_if_it_is_valid_and_has_set_the_clock(
    tmp_path, monkeypatch, system_s, chip, trusted
):
    (tmp_path / "rtc0").mkdir()
    (tmp_path / "rtc0/since_epoch").write_text(chip, encoding="ascii")
    monkeypatch.setattr(time, "time", lambda: system_s)
    assert time_source(tmp_path, tmp_path) == ("clock chip" if trusted else None)


def shown(entity, **state):
    template = discovery("van", 60)["components"][entity]["value_template"]
    return jinja2.Template(template).render(value_json=state)


def test_home_assistant_shows_off_only_for_clear_air():
    states = "clear", "alcohol", "fault", "warming_up"
    assert [shown("vapour", state=state) for state in states] == ["OFF", "ON", "None", "None"]


def test_home_assistant_is_told_of_a_dead_sensor_and_of_a_full_disk():
    well = {"state": "clear", "faults": [], "sensors": [{"health": "ok"}]}
    assert shown("problem", **well) == "OFF"
    for change in {"sensors": [{"health": "open"}]}, {"faults": [{}]}, {"state": "fault"}:
        assert shown("problem", **well | change) == "ON"
