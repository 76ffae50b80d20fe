"""The main pages in Firefox, which Playwright can drive only in a build of its own."""

import os
import subprocess

import pytest
from marionette_driver import By
from marionette_driver.marionette import Marionette

from ethanose.dashboard.server import Dashboard
from support.broker import Listener, wait_for
from support.fleet_messages import alert, evidence, state, summary, window, wire

PREFERENCES = 'user_pref("marionette.port", 0);'  # which takes any free one


@pytest.fixture
def firefox(program, tmp_path):
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text(PREFERENCES, encoding="utf-8")
    command = [program("firefox"), "--headless", "--marionette", "--offline", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(tmp_path)}, **quiet) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = wait_for(lambda: announced.exists() and announced.read_text("utf-8"), 180)
            browser = Marionette("127.0.0.1", port=int(port))
            browser.start_session()
            browser.timeout.implicit = 60
            browser.set_window_rect(width=450, height=900)
            yield browser
            browser.delete_session()
        finally:
            process.terminate()


def test_the_main_pages_are_live_and_fit_a_narrow_window(firefox, mosquitto, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def says(words):
        wait_for(lambda: words in find("main").text)

    with Dashboard(mosquitto.broker, tmp_path) as dashboard, Listener(mosquitto.broker) as car:
        dashboard.client.require_connection(60)
        firefox.navigate(dashboard.url)
        says("No unit has reported yet")
        vapour = state(state="alcohol", heartbeat_s=3600.0), window(state="alcohol")
        for message in *vapour, alert(), evidence(), summary():
            car.client.deliver(*wire(message)).result(60)
        says("1 alert to acknowledge")
        find("#unit-van-1").click()
        find(".plot .scatterlayer")
        find("article a[data-describes]").click()
        assert find(".chart svg").rect["height"] > 100
        find("[data-dialog=acknowledge]").click()
        find("input[value=drink]").click()
        find("textarea").send_keys("An open can")
        find("#acknowledge button.main").click()
        says("An open can")
        firefox.navigate(f"{dashboard.url}/alerts")
        find("input[type=search]").send_keys("OPEN")
        says("1 alert matches")
        for address in (
            *("/", "/alerts", "/upkeep", "/models", "/settings", "/activity", "/units/van-1"),
            *("/units/van-1/drives", "/units/van-1/exposures/e1"),
        ):
            firefox.navigate(dashboard.url + address)
            assert firefox.execute_script(
                "return document.documentElement.scrollWidth <= window.innerWidth"
            )
