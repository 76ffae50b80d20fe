import logging
import subprocess
import threading
import time
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from paho.mqtt.client import topic_matches_sub

from ethanose.errors import EthanoseError
from ethanose.messaging import client as client_module
from ethanose.messaging.broker import Broker
from ethanose.messaging.client import SESSION_EXPIRY_S, Client, Denied, Refused
from ethanose.messaging.handlers import Handlers
from support.broker import Listener, Mosquitto, reserve_port, wait_for
from support.certificates import Authority
from support.hosted_broker import HostedBroker

both_versions = pytest.mark.parametrize("version", ["5", "3.1.1"])


def send(broker, topic, *payloads):
    with Client(broker, "sender") as sender:
        sender.require_connection(60)
        for payload in payloads:
            sender.deliver(topic, payload).result(60)


def problem_with(broker):
    with Client(broker, "trying") as client, pytest.raises(EthanoseError) as raised:
        client.require_connection(60)
    return str(raised.value)


@both_versions
def test_a_durable_subscriber_gets_what_was_sent_while_it_was_away(mosquitto, version):
    broker, heard = replace(mosquitto.broker, mqtt_version=version), []
    handlers = dict.fromkeys(["alerts", "state"], lambda _, payload, __: heard.append(payload))
    with Client(broker, "page", subscriptions=handlers, durable=["alerts"]) as first:
        first.require_connection(60)
    send(broker, "state", b"stale")
    send(broker, "alerts", b"one", b"two")
    with Client(broker, "page", subscriptions=handlers, durable=["alerts"]):
        wait_for(lambda: len(heard) >= 2)
    assert heard == [b"one", b"two"]


def test_a_durable_message_whose_handler_failed_comes_again(mosquitto, monkeypatch):
    monkeypatch.setattr(client_module, "REDELIVERY_S", 0)
    heard = []

    def full_disk_at_first(_, payload, __):
        heard.append(payload)
        if len(heard) == 1:
            raise OSError("disk full")

    handlers = {"alerts": full_disk_at_first}
    with Client(mosquitto.broker, "page", subscriptions=handlers, durable=["alerts"]) as client:
        client.require_connection(60)
        send(mosquitto.broker, "alerts", b"one")
        wait_for(lambda: heard == [b"one", b"one"])


def test_callbacks_raise_and_the_broker_restarts_and_the_next_message_arrives(mosquitto):
    heard, connections = [], []

    def failing(*message):
        (heard if message else connections).append(message)
        raise RuntimeError("a bug")

    with Client(mosquitto.broker, "c", subscriptions={"a": failing}, on_connect=failing) as client:
        client.require_connection(60)
        client.deliver("a", b"before").result(60)
        wait_for(lambda: heard)
        mosquitto.restart()
        wait_for(lambda: len(connections) == 2)
        client.deliver("a", b"after").result(60)
        wait_for(lambda: heard[-1][1] == b"after")


def test_a_message_given_while_offline_fails_and_is_never_sent_later(mosquitto):
    mosquitto.stop()
    heard = []
    with Client(
        mosquitto.broker, "c", subscriptions={"a": lambda *m: heard.append(m[1])}
    ) as client:
        assert isinstance(client.deliver("a", b"offline").exception(0), EthanoseError)
        mosquitto.start()
        wait_for(lambda: client.connected)
        client.deliver("a", b"online").result(60)
        assert wait_for(lambda: heard) == [b"online"]


def test_a_message_in_flight_fails_when_the_broker_dies(mosquitto):
    with Client(mosquitto.broker, "c") as client:
        client.require_connection(60)
        mosquitto.freeze()
        answer = client.deliver("a", b"lost")
        mosquitto.process.kill()
        assert not isinstance(answer.exception(60), Refused | None)


def test_closing_says_offline_and_a_frozen_broker_does_not_hold_it(mosquitto, monkeypatch):
    with Listener(mosquitto.broker) as heard:
        with Client(mosquitto.broker, "c", will=("status", b"offline")) as client:
            client.require_connection(60)
        assert wait_for(lambda: heard.on("status")) == [b"offline"]
    monkeypatch.setattr(client_module, "CLOSE_S", 0.1)
    with Client(replace(mosquitto.broker, keepalive_s=3600), "c", will=("s", b"x")) as client:
        client.require_connection(60)
        mosquitto.freeze()
    assert client.connected  # `close` came back without the broker's answer


def test_a_publish_that_the_acl_denies_is_refused(program, tmp_path):
    with Mosquitto(program("mosquitto"), tmp_path, acl="topic readwrite mine\n") as server:
        send(server.broker, "mine", b"fine")
        with pytest.raises(Denied, match=r"refused theirs .*ACL"):
            send(server.broker, "theirs", b"denied")


def test_a_password_comes_from_a_file_and_is_never_logged(program, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    hashes, secret = tmp_path / "hashes", tmp_path / "secret"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", hashes, "van", "s3cr et"], check=True)
    with Mosquitto(program("mosquitto"), tmp_path, config=f"password_file {hashes}") as server:
        broker = replace(server.broker, username="van", password_file=secret)
        secret.write_bytes(b"\xef\xbb\xbfs3cr et\r\n")  # as Notepad saves it
        send(broker, "a", b"in")
        secret.write_text("s3cr wrong", encoding="utf-8")
        problem = problem_with(broker)
    assert "check username and password_file" in problem
    assert "s3cr" not in caplog.text + problem + repr(broker)


def test_tls_verifies_the_broker_and_presents_a_client_certificate(program, tmp_path):
    ca = Authority(program("openssl"), tmp_path / "ca")
    stranger = Authority(program("openssl"), tmp_path / "stranger")
    config = ca.listener_config() + "require_certificate true\nuse_identity_as_username true"
    cert_file, key_file = ca.issue("van")
    with Mosquitto(program("mosquitto"), tmp_path, config=config) as server:
        bare = f"127.0.0.1:{server.port}"
        broker = Broker(bare, ca_file=ca.cert_file, cert_file=cert_file, key_file=key_file)
        send(broker, "a", b"in")
        assert "not trusted" in problem_with(replace(broker, ca_file=None))
        assert "not trusted" in problem_with(replace(broker, ca_file=stranger.cert_file))
        assert "cert_file" in problem_with(replace(broker, cert_file=None, key_file=None))
        assert "mqtts://" in problem_with(server.broker)


def test_a_certificate_for_another_host_is_not_trusted(program, tmp_path):
    ca = Authority(program("openssl"), tmp_path / "ca")
    config = ca.listener_config("DNS:other.example") + "allow_anonymous true"
    with Mosquitto(program("mosquitto"), tmp_path, config=config) as server:
        assert "mismatch" in problem_with(Broker(f"127.0.0.1:{server.port}", ca_file=ca.cert_file))


def test_a_bare_host_never_falls_back_to_plain_text(mosquitto):
    assert "write mqtt:// if it has no TLS" in problem_with(Broker(f"127.0.0.1:{mosquitto.port}"))


def test_a_broker_that_is_down_is_named():
    with reserve_port() as holder:
        url = f"mqtt://127.0.0.1:{holder.getsockname()[1]}"
        assert problem_with(Broker(url)).startswith(f"{url}: cannot be reached")


@pytest.mark.parametrize(
    "answer", [b"\x20\x02\x00\x01", b""], ids=["refuses", "waits as amqtt does"]
)
def test_a_broker_without_mqtt_5_names_the_setting(answer, monkeypatch):
    monkeypatch.setattr(client_module, "SLOW_ANSWER_S", 0)
    with reserve_port() as server:
        server.listen()
        with Client(Broker(f"mqtt://127.0.0.1:{server.getsockname()[1]}"), "c") as client:
            link, _ = server.accept()
            with link:
                link.recv(1000)
                link.sendall(answer)
                assert "--mqtt-version 3.1.1" in wait_for(lambda: client.problem)


def test_a_shared_subscription_reaches_its_handler(mosquitto):
    with Listener(mosquitto.broker, "$share/pages/ethanose/+/alerts") as heard:
        send(mosquitto.broker, "ethanose/van/alerts", b"one")
        wait_for(lambda: heard.on("ethanose/van/alerts"))


@given(
    st.lists(st.sampled_from("ab+"), max_size=3),
    st.sampled_from("ab+#"),
    st.lists(st.sampled_from("ab"), min_size=1, max_size=4),
)
def test_filters_match_as_in_paho(first, last, levels):
    pattern, topic = "/".join([*first, last]), "/".join(levels)
    assert bool(Handlers({pattern: print}).of(topic)) == topic_matches_sub(pattern, topic)


def test_a_durable_client_knows_whether_its_session_was_kept(mosquitto):
    def session():
        with Client(mosquitto.broker, "c", subscriptions={"a": print}, durable=["a"]) as client:
            client.require_connection(60)
            return client.session

    assert [session(), session()] == [(False, SESSION_EXPIRY_S), (True, SESSION_EXPIRY_S)]
    mosquitto.restart()
    assert not session().resumed


def test_a_shorter_session_than_was_asked_for_is_known(mosquitto):
    with (
        HostedBroker(mosquitto, session_s=3600) as hosted,
        Listener(hosted.broker, durable=["#"]) as it,
    ):
        assert it.client.session.expiry_s == 3600


def test_retained_messages_are_fetched_one_by_one_where_a_wildcard_gets_none(
    mosquitto, monkeypatch
):
    monkeypatch.setattr(client_module, "RETAINED_S", 0)
    known = [f"car/{number}" for number in range(40)]
    with Client(mosquitto.broker, "cars") as cars:
        cars.require_connection(60)
        for topic in known:
            cars.deliver(topic, b"parked", retain=True).result(60)
    with (
        HostedBroker(mosquitto, wildcards_get_retained=False) as hosted,
        Listener(hosted.broker, "car/+", known_topics=lambda: known[1:]) as heard,
    ):
        wait_for(lambda: len(heard.messages) == 39)
    assert {topic for topic, _, _ in heard.messages} == set(known[1:])


def test_a_quota_is_told_from_a_denial(mosquitto):
    with HostedBroker(mosquitto) as hosted:
        hosted.refuse["a"] = 1
        with pytest.raises(Refused, match="Quota exceeded") as raised:
            send(hosted.broker, "a", b"one")
    assert not isinstance(raised.value, Denied)


def test_a_frozen_broker_is_noticed(mosquitto):
    with Client(replace(mosquitto.broker, keepalive_s=1), "c") as client:
        client.require_connection(60)
        mosquitto.freeze()
        wait_for(lambda: client.problem and not client.connected)


@pytest.mark.soak
def test_a_flood_of_messages_is_not_taken_for_a_frozen_broker(mosquitto):
    """The answer to a ping waits behind over ten seconds of messages, and the keepalive is five."""
    heard, broker = [], replace(mosquitto.broker, keepalive_s=5)
    slowly = {"a": lambda *_: heard.append(time.sleep(0.002))}
    with Client(broker, "slow", subscriptions=slowly) as slow, Listener(broker, "b") as sender:
        slow.require_connection(60)
        for _ in range(8000):
            sender.client.publish("a", b"x")
        wait_for(lambda: len(heard) == 8000 or slow.problem, 300)
        assert slow.problem is None


def test_slow_handlers_do_not_keep_the_client_from_writing(mosquitto):
    """A ping that is written late makes the broker hang up, and that loses live messages."""
    all_sent, was_heard = threading.Event(), []

    def handle(_topic, payload, _retained):
        if payload == b"0":
            all_sent.wait(60)
        elif payload == b"2":
            slow.publish("b", b"written")
        elif payload == b"4":
            was_heard.append(wait_for(lambda: heard.on("b"), 20))
        time.sleep(2 * client_module.TURN_S)

    with (
        Listener(mosquitto.broker, "b") as heard,
        Client(mosquitto.broker, "slow", subscriptions={"a": handle}) as slow,
    ):
        slow.require_connection(60)
        send(mosquitto.broker, "a", b"0", b"1", b"2", b"3", b"4")
        all_sent.set()
        wait_for(lambda: was_heard, 30)


def test_messages_gather_until_there_is_something_to_send(mosquitto, monkeypatch):
    monkeypatch.setattr(client_module, "TURN_S", 600)
    with Listener(mosquitto.broker, "a", gather_s=600) as heard:
        heard.client._to_write.wait = waiting = Mock(wraps=heard.client._to_write.wait)
        send(mosquitto.broker, "a", b"first")
        wait_for(lambda: heard.on("a"))
        wait_for(lambda: waiting.called)
        send(mosquitto.broker, "a", b"second")
        assert heard.on("a") == [b"first"]
        heard.client.deliver("b", b"").result(60)
        wait_for(lambda: heard.on("a") == [b"first", b"second"])
