"""The page in a real Chromium, fed through a real Mosquitto."""

import http.server
import re
import threading
from dataclasses import replace
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from ethanose.dashboard.server import Dashboard
from ethanose.demo.cars import OPEN_DRINK, driving
from ethanose.messaging import topics
from ethanose.messaging.payloads import Blind, Coverage, Sensor
from ethanose.modelfile import REFERENCE
from support.broker import Listener, mosquitto, reserve_port, wait_for  # noqa: F401
from support.fleet_messages import alert, evidence, state, summary, verdict, window, wire

MARKUP = "<img src=x onerror=document.title='broken'>\"'&amp;"
expect.set_options(timeout=60_000)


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
    page.set_viewport_size({"width": 360, "height": 250})
    page.locator("footer").scroll_into_view_if_needed()
    expect(page.locator("#broker")).to_be_in_viewport()
    expect(page.locator("#broker")).not_to_contain_text("Errno")
    mosquitto.start()
    expect(page.locator("#broker")).to_have_count(0)
    with Listener(mosquitto.broker) as car:
        car.client.deliver(*wire(state(state="alcohol")), retain=True).result(60)
        car.client.deliver(topics.status("van-1"), topics.ONLINE, retain=True).result(60)
    expect(page.locator("#unit-van-1")).to_contain_text("Alcohol vapour")
    page.locator("#gap").get_by_role("button", name="Dismiss").click()
    expect(page.locator("#gap")).to_have_count(0)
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


def test_an_export_straight_after_typing_holds_what_was_typed(page, send):
    send(alert("van-1"), alert("van-10"))
    page.goto("/alerts?search=van-10")
    page.route("**/alerts?*", lambda route: route.abort())  # so the page cannot catch up
    page.get_by_role("searchbox").fill("Van-1")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    lines = download.value.path().read_text(encoding="utf-8").splitlines()
    assert [line.partition(",")[0] for line in lines[1:]] == ["van-1"]


def test_vapour_that_stays_while_a_note_is_typed_asks_again_and_keeps_both_notes(
    page, dashboard, send
):
    send(alert())
    page.goto("/alerts")
    page.get_by_role("button", name="Acknowledge").click()
    page.keyboard.type("Probably hand gel")
    other = {"unit": "van-1", "exposure": "e1", "note": "I am phoning"}
    assert page.request.post("/api/acknowledge", data=other).ok
    send(alert(kind="sustained"))
    expect(page.locator("article")).to_contain_text("Sustained")
    page.get_by_label("Sanitiser or washer fluid").check()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#told")).to_contain_text("asks to be acknowledged again")
    page.get_by_role("button", name="OK").click()
    expect(page.locator(".note")).to_have_text(["I am phoning", "Probably hand gel"])
    expect(page.get_by_role("button", name="Acknowledge")).to_be_visible()
    expect(page.locator("article")).to_contain_text("Outcome: sanitiser")


def test_the_delete_dialog_says_which_alert_and_keeps_to_it(page, send):
    send(alert(peak=2.2))
    page.goto("/alerts")
    page.get_by_role("button", name="Delete").click()
    send(alert(exposure="e2", peak=5.5))
    expect(page.locator("article")).to_have_count(2)
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"van-1.*20\d\d.*2\.2", re.S))
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("article")).to_have_text([re.compile(r"5\.5 times")])


def test_a_tab_left_open_saves_one_setting_and_asks_before_erasing(page, dashboard):
    store, questions = dashboard.monitor.store, []
    store.exposures.add(alert(), dashboard.monitor.clock() - 5 * 86_400)
    page.goto("/settings")
    page.get_by_label("Days to keep alerts").fill("3")  # and never saved
    store.change_settings(retention_days=90)
    page.get_by_label("Hours until").fill("24")
    page.keyboard.press("Enter")
    expect(page.locator("#overdue output")).to_have_text("Saved.")
    assert (store.settings.retention_days, store.settings.overdue_hours) == (90, 24)

    for answer, said, left in ("dismiss", "Nothing was changed.", 1), ("accept", "Saved.", 0):
        page.once("dialog", lambda box, how=answer: (questions.append(box), getattr(box, how)()))
        page.locator("#retention button").click()
        expect(page.locator("#retention output")).to_have_text(said)
        assert "erases 1 alert" in questions.pop().message
        wait_for(lambda left=left: len(store.waiting()) == left)
    page.get_by_label("Days to keep alerts").fill("")
    page.keyboard.press("Enter")
    wait_for(lambda: store.settings.retention_days is None)


def test_a_form_works_while_the_pages_other_scripts_are_still_on_their_way(page, dashboard):
    held = []
    page.route("**/live.js", lambda route: held.append(route))
    page.goto("/settings", wait_until="commit")
    page.get_by_label("Hours until").fill("24")
    page.keyboard.press("Enter")
    expect(page.locator("#overdue output")).to_have_text("Saved.")
    assert (dashboard.monitor.store.settings.overdue_hours, page.loads) == (24, [])
    page.unroute_all(behavior="ignoreErrors")


def test_keyboard_focus_survives_a_resort(page, send):
    send(*(state(name, heartbeat_s=3600.0) for name in "abc"))
    page.goto("/")
    page.locator("#unit-c").focus()
    for cabin, first in ("alcohol", "unit-c"), ("clear", "unit-a"):
        send(state("c", cabin, heartbeat_s=3600.0))
        expect(page.locator("a.unit").first).to_have_id(first)
        expect(page.locator("#unit-c")).to_be_focused()


def test_a_page_opened_before_its_unit_reports_comes_to_life(page, send):
    page.goto("/units/van-1")
    send(state(), window(), window(time_s=305.0), alert())
    expect(page.locator(".plot .scatterlayer")).to_have_count(8)
    page.get_by_role("button", name="Acknowledge").click()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Remove this unit").click()
    expect(page.get_by_role("dialog")).to_contain_text("van-1, with 1 alert")
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator("#missing")).to_be_visible()
    assert len(page.loads) == 1


def test_an_exposure_prints_on_one_sheet_and_its_drive_is_looked_at(page, send):
    blind = Coverage(blind=(Blind("unplugged", 600.0),))
    send(alert(), evidence(), summary(coverage=blind))
    page.goto("/units/van-1")
    page.get_by_role("button", name="I have looked").click()
    expect(page.locator("#drives")).to_contain_text("looked at this")
    page.get_by_role("link", name="Alcohol vapour, up to").click()
    for note in range(4):
        said = {"unit": "van-1", "exposure": "e1", "note": f"Note {note}. " * 15}
        page.request.post("/api/acknowledge", data=said | {"outcome": "nothing_found"})
    page.get_by_role("button", name="Use as an example").click()
    page.get_by_role("button", name="It was clean air").click()
    expect(page.locator("#teaching")).to_contain_text("will learn this as clean air")
    expect(page.locator(".chart .line")).to_be_visible()
    for paper in "A4", "Letter":
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_someone_makes_an_account_signs_in_and_is_told_when_signed_out(page, dashboard):
    def sign_in(password):
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")

    page.goto("/settings")
    page.get_by_label("Name", exact=True).fill("depot")
    sign_in("twelve characters")
    expect(page.get_by_role("heading")).to_have_text(["Sign in to Ethanose"])
    page.get_by_label("Name").fill("depot")
    sign_in("a wrong password")
    expect(page.locator("output")).to_have_text("The name or the password is wrong.")
    sign_in("twelve characters")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading")).to_have_text(["Sign in to Ethanose"])
    page.get_by_label("Name").fill("depot")
    sign_in("twelve characters")
    expect(page.locator("footer")).to_contain_text("Signed in as depot")
    dashboard.monitor.store.accounts.save("depot", "another password", owner=True)
    expect(page.locator("#signed-out")).to_be_visible()
    expect(page.locator("#lost")).to_be_hidden()


def test_an_owner_adds_a_model_sends_it_and_calls_it_off(page, send):
    send(state("van-1"), state("van-2"))
    page.goto("/models")
    page.get_by_label("A model's file").set_input_files(REFERENCE)
    page.get_by_role("button", name="Add model").click()
    page.get_by_role("button", name="Send to some").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("Van-2, ")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="OK").click()
    expect(page.locator("#runs-van-2")).to_contain_text("Waiting to take")
    expect(page.locator("#runs-van-1")).not_to_contain_text("Waiting")
    page.locator("#runs-van-2").get_by_role("button", name="Roll back").click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(page.locator("#runs-van-2")).not_to_contain_text("Waiting")


def test_what_a_unit_sends_stays_text(page, dashboard, send):
    name, sensors = "x" * 64, (Sensor(MARKUP, MARKUP, "open", 0.5, 0.5),)
    send(
        state(name, "fault", fault=MARKUP, sensors=sensors, software=MARKUP),
        window(name, "fault", sensors=(MARKUP,) * 7),
        verdict(name, explanation=MARKUP),
        summary(name, coverage=Coverage(blind=(Blind(MARKUP, 60.0),))),
        alert(name, strongest=(MARKUP,)),
    )
    wait_for(dashboard.monitor.store.waiting)
    of_unit = (f"/units/{name}{more}" for more in ("", "/drives", "/exposures/e1"))
    for address in "/", "/alerts", "/upkeep", *of_unit:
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
