"""Who is let in. No request here leaves the process."""

import stat
import sys

import pytest

from ethanose.dashboard.web.guard import GUESSES_A_MINUTE, check_exposure
from ethanose.errors import EthanoseError
from support.fleet_messages import alert

PASSWORD = "größer als zwölf"
ADDRESSES = "/", "/alerts", "/alerts.csv", "/api/units", "/events", "/settings", "/units/van-1"
DELETE = {"url": "/api/delete", "json": {"unit": "van-1", "exposure": "e1"}}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "depot.example"])
def test_any_address_but_loopback_needs_a_password(host):
    with pytest.raises(EthanoseError, match="--page-password-file"):
        check_exposure(host, None)
    with pytest.raises(EthanoseError, match="at least 12"):
        check_exposure(host, "")
    check_exposure(host, PASSWORD)


@pytest.mark.parametrize("host", ["localhost:8765", "127.0.0.1", "[::1]:8765"])
def test_this_machine_is_let_in(desk, host):
    assert desk.web.get("/", headers={"host": host}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example:8765"},
        {"host": "localhost.example"},
        {"host": "[::1"},
        {"x-forwarded-for": "192.0.2.1"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"},
        {"sec-fetch-site": "same-site", "sec-fetch-dest": "iframe"},
        {"origin": "http://localhost:9999"},
        {"origin": "null"},
    ],
)
def test_other_sites_and_machines_can_neither_read_nor_post(desk, headers):
    desk.hear(alert())
    assert {desk.web.get(each, headers=headers).status_code for each in ADDRESSES} == {403}
    assert desk.web.post(**DELETE, headers=headers).status_code == 403
    assert len(desk.exposures()) == 1


def test_another_site_may_link_here_but_not_submit_a_form(desk):
    link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert desk.web.get("/", headers=link).status_code == 200
    assert desk.web.post(**DELETE, headers=link).status_code == 403
    assert desk.web.post(**DELETE, headers={"content-type": "text/plain"}).status_code == 415


def test_an_oversized_post_is_refused(desk):
    assert desk.post("acknowledge", unit="a", exposure="b", note="x" * 20_000).status_code == 413


def test_with_a_password_every_address_asks_for_it(desk):
    web = desk.client(PASSWORD)
    assert {web.get(each).status_code for each in ADDRESSES} == {401}
    assert web.post(**DELETE).status_code == 401
    assert web.get("/", auth=("me", "wrong")).status_code == 401
    assert web.get("/", headers={"authorization": "Basic ?"}).status_code == 401
    assert web.get("/", auth=("me", PASSWORD), headers={"host": "depot"}).status_code == 200


def test_guessing_is_slowed(desk):
    web = desk.client(PASSWORD)
    answers = [web.get("/", auth=("me", str(n))).status_code for n in range(GUESSES_A_MINUTE + 1)]
    assert answers == [401] * GUESSES_A_MINUTE + [429]
    assert web.get("/", auth=("me", PASSWORD)).status_code == 429


def test_pages_are_not_cached_framed_or_open_to_foreign_scripts(desk):
    headers = desk.web.get("/alerts").headers
    assert headers["cache-control"] == "no-store"
    assert "default-src 'self';" in headers["content-security-policy"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
def test_other_users_of_this_machine_cannot_read_the_store(desk):
    desk.hear(alert())
    assert {stat.S_IMODE(file.stat().st_mode) for file in desk.folder.iterdir()} == {0o600}
