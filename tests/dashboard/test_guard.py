"""Who is let in. No request here leaves the process."""

import stat
import sys

import pytest

from ethanose.dashboard.store.accounts import SESSION_S
from ethanose.dashboard.web.guard import check_address
from ethanose.dashboard.web.signing_in import GUESSES_A_MINUTE
from ethanose.errors import EthanoseError
from support.fleet_messages import alert

PASSWORD = "größer als zwölf"
ADDRESSES = "/", "/alerts", "/alerts.csv", "/api/units", "/events", "/settings", "/units/van-1"
ADDRESSES += "/units/van-1/exposures/e1", "/api/recording", "/dataset.zip", "/activity"
DELETE = {"url": "/api/delete", "json": {"unit": "van-1", "exposure": "e1"}}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "depot.example"])
def test_any_address_but_loopback_needs_a_password(host):
    with pytest.raises(EthanoseError, match="--page-password-file"):
        check_address(host, None)
    with pytest.raises(EthanoseError, match="at least 12"):
        check_address(host, "")
    check_address(host, PASSWORD)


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


def signed_in(desk, name, password=PASSWORD, page_password=None):
    web = desk.client(page_password)
    assert web.post("/api/sign-in", json={"name": name, "password": password}).is_success
    return web


@pytest.fixture
def staffed(desk):
    desk.hear(alert())
    desk.store.accounts.save("Zoë", PASSWORD, owner=True)
    desk.store.accounts.save("night shift", PASSWORD, owner=False)
    return desk


def test_once_there_is_an_account_everyone_signs_in_and_can_sign_out(desk):
    assert desk.post("account", name="Zoë", password=PASSWORD).status_code == 409  # not an owner
    assert desk.post("account", name="Zoë", password="short", owner=True).status_code == 409
    assert desk.post("account", name="Zoë", password=PASSWORD, owner=True).is_success
    page = desk.web.get("/", headers={"accept": "text/html"})
    assert (page.status_code, "www-authenticate" in page.headers) == (401, False)
    assert "Sign in to Ethanose" in page.text
    assert "www-authenticate" in desk.web.get("/api/units").headers

    web = signed_in(desk, "ZOË")
    cookies = dict(web.cookies)
    assert "Signed in as Zoë" in web.get("/").text
    assert not any(map(desk.on_disk, [PASSWORD, *cookies.values()]))
    web.post("/api/sign-out", json={})
    assert desk.client(cookies=cookies).get("/").status_code == 401


def test_the_record_says_who_did_what(staffed):
    shift, owner = signed_in(staffed, "night shift"), signed_in(staffed, "Zoë")
    shift.post("/api/acknowledge", json=DELETE["json"] | {"outcome": "drink", "note": "A can"})
    assert owner.get("/api/exposures").json()[0]["notes"][0]["who"] == "night shift"
    assert "<b>night shift</b> acknowledged an alert, with" in owner.get("/activity").text
    owner.post(**DELETE)
    record = owner.get("/activity").text.partition("<dialog")[0]
    assert ("<b>Zoë</b> deleted an alert" in record, "Drink" in record) == (True, False)


def test_only_an_owner_deletes_changes_settings_or_commands_units(staffed):
    shift = signed_in(staffed, "night shift")
    everything = DELETE["json"] | {"name": "Zoë", "password": PASSWORD, "model": "m", "units": None}
    for action in (
        *("delete", "remove-unit", "account", "remove-account", "teach", "ask-drives", "models"),
        *("delete-model", "send-model", "roll-back"),
    ):
        assert shift.post(f"/api/{action}", json=everything).status_code == 403, action
    assert shift.post("/api/settings", json={"retention_days": 1}).status_code == 403
    assert shift.get("/dataset.zip").status_code == 403


def test_a_session_ends_with_its_account_its_password_or_its_time(staffed):
    shift, owner = signed_in(staffed, "night shift"), signed_in(staffed, "Zoë")
    assert owner.post("/api/remove-account", json={"name": "Zoë"}).status_code == 409
    owner.post("/api/remove-account", json={"name": "night shift"})
    assert (shift.get("/").status_code, owner.get("/").status_code) == (401, 200)
    assert staffed.client("a new page password", cookies=owner.cookies).get("/").status_code == 401
    staffed.now_s += SESSION_S + 1
    assert owner.get("/").status_code == 401


def test_the_pages_password_cannot_pass_for_someones_account(staffed):
    web = signed_in(staffed, "Zoë", "the page's own", page_password="the page's own")
    web.post("/api/acknowledge", json=DELETE["json"])
    assert staffed.exposures()[0].notes[0].who == "Zoë (with the page's password)"
    assert staffed.web.get("/api/units", auth=("Zoë", PASSWORD)).status_code == 200
