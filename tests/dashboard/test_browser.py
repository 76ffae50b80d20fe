"""The page in a real Chromium, fed through a real Mosquitto."""

import http.server
import threading
from dataclasses import replace
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from ethanose.dashboard.server import Dashboard
from ethanose.demo.cars import OPEN_DRINK, driving
from ethanose.messaging import topics
from ethanose.messaging.payloads import Sensor
from support.broker import Listener, mosquitto, reserve_port, wait_for  # noqa: F401
from support.fleet_messages import alert, state, verdict, window, wire

MARKUP = "<img src=x onerror=document.title='broken'>\"'&amp;"
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def dashboard(mosquitto, tmp_path):  # noqa: F811
    with Dashboard(mosquitto.broker, tmp_path / "dashboard") as running:
        running.client.require_connection(60)
        yield running


@pytest.fixture
def send(mosquitto):  # noqa: F811
    def send(*messages):
        with Listener(mosquitto.broker) as car:
            for message in messages:
                car.client.deliver(*wire(message)).result(60)

    return send


@pytest.fixture
def page(browser, dashboard):
    """A phone's screen. No script may fail, and nothing may be fetched from elsewhere."""
    page = browser.new_page(viewport={"width": 360, "height": 740}, base_url=dashboard.url)
    page.set_default_timeout(120_000)
    page.loads, wrong = [], []
    page.on("load", lambda _: page.loads.append(page.url))
    page.on("pageerror", lambda error: wrong.append(error))
    page.on("console", lambda said: "Security Policy" in said.text and wrong.append(said.text))
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or wrong.append(asked.url))
    yield page
    page.close()
    assert wrong == []


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_exposure_through_the_mock_chip_appears_with_no_reload(page, mosquitto, tmp_path):  # noqa: F811
    page.goto("/")
    expect(page.locator("main")).to_contain_text("No unit has reported yet")
    # The drink is opened once, and stays.
    car = OPEN_DRINK._replace(events=(replace(OPEN_DRINK.events[0], length_s=1e6),))
    with driving(car, None, mosquitto.broker, tmp_path / "unit", speed=100):
        row = page.locator("#unit-open-drink")
        expect(row).to_contain_text("Alcohol vapour")
        expect(row).to_contain_text("1 alert to acknowledge")
        expect(page).to_have_title("(1) Fleet · Ethanose")
        assert len(page.loads) == 1
    expect(row).to_contain_text("Offline")
    row.click()
    expect(page.locator(".plot .scatterlayer")).to_have_count(8)
    expect(page.locator(".cabin circle")).to_have_count(7)
    assert fits(page)


def test_the_page_survives_a_broker_restart(page, dashboard, mosquitto, send):  # noqa: F811
    page.goto("/")
    send(state(heartbeat_s=3600.0))
    expect(page.locator("#unit-van-1")).to_contain_text("Clear")
    mosquitto.stop()
    expect(page.locator("#broker")).to_be_visible()
    expect(page.locator("#unit-van-1")).to_contain_text("Unknown")
    mosquitto.start()
    expect(page.locator("#broker")).to_have_count(0)
    with Listener(mosquitto.broker) as car:
        car.client.deliver(*wire(state(state="alcohol")), retain=True).result(60)
        car.client.deliver(topics.status("van-1"), topics.ONLINE, retain=True).result(60)
    expect(page.locator("#unit-van-1")).to_contain_text("Alcohol vapour")
    assert len(page.loads) == 1


def test_the_page_says_when_the_dashboard_is_gone_and_recovers(page, mosquitto, tmp_path):  # noqa: F811
    with reserve_port() as holder:
        dashboard = partial(Dashboard, mosquitto.broker, tmp_path, port=holder.getsockname()[1])
        with dashboard() as first:
            page.goto(first.url)
            expect(page.locator("#lost")).to_be_hidden()
        expect(page.locator("#lost")).to_be_visible()
        with dashboard():
            expect(page.locator("#lost")).to_be_hidden()


def test_an_owner_searches_acknowledges_exports_and_deletes_as_alerts_arrive(page, send):
    send(alert("van-1"), alert("lorry-1"))
    page.goto("/alerts")
    expect(page.locator("article")).to_have_count(2)
    page.get_by_role("searchbox").press_sequentially("van")
    expect(page.locator("article")).to_have_count(1)
    page.get_by_role("button", name="Acknowledge").click()
    page.keyboard.type("Phoned; ")
    send(alert("van-2"))
    expect(page.locator("article")).to_have_count(2)
    page.keyboard.type(MARKUP)
    page.get_by_role("button", name="Save").click()
    noted = page.locator("article", has_text="van-1")
    expect(noted.locator(".note")).to_have_text(f"Phoned; {MARKUP}")
    assert fits(page)

    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    text = download.value.path().read_text(encoding="utf-8")
    assert ("Phoned" in text, "lorry" in text) == (True, False)

    for choice, left in ("Cancel", 2), ("Delete", 1):
        noted.get_by_role("button", name="Delete").click()
        page.get_by_role("dialog").get_by_role("button", name=choice).click()
        expect(page.get_by_role("dialog")).to_have_count(0)
        expect(page.locator("article")).to_have_count(left)


def test_an_owner_sets_and_lifts_the_retention_period(page, dashboard):
    for typed, days in ("30", 30), ("", None):
        page.goto("/settings")
        page.get_by_label("Days to keep alerts").fill(typed)
        page.locator("#retention button").click()
        expect(page.locator("#retention output")).to_have_text("Saved.")
        assert dashboard.monitor.store.settings.retention_days == days


def test_what_a_unit_sends_stays_text(page, dashboard, send):
    name, sensors = "x" * 64, (Sensor(MARKUP, MARKUP, "open", 0.5, 0.5),)
    send(
        state(name, "fault", fault=MARKUP, sensors=sensors, software=MARKUP),
        window(name, "fault", sensors=(MARKUP,) * 7),
        verdict(name, explanation=MARKUP),
        alert(name, strongest=(MARKUP,)),
    )
    wait_for(dashboard.monitor.store.waiting)
    for address in "/", "/alerts", f"/units/{name}":
        page.goto(address)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0
        assert fits(page)


def test_a_page_on_another_port_can_neither_read_nor_post(browser, dashboard, send, tmp_path):
    send(alert())
    wait_for(dashboard.monitor.store.waiting)
    files = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as other,
        browser.new_page() as page,
    ):
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}", timeout=120_000)
        outcomes = page.evaluate(
            """async (url) => {
              const body = JSON.stringify({unit: "van-1", exposure: "e1"});
              const headers = {"content-type": "application/json"};
              const tries = await Promise.allSettled([
                fetch(`${url}/api/units`),
                fetch(`${url}/api/delete`, {method: "POST", body, headers}),
                fetch(`${url}/api/delete`, {method: "POST", body, mode: "no-cors"}),
              ]);
              return tries.map((each) => each.status);
            }""",
            dashboard.url,
        )
        other.shutdown()
    assert outcomes == ["rejected"] * 3
    assert dashboard.monitor.store.waiting() == {"van-1": 1}
