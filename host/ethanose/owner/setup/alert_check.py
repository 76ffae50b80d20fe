"""Having the unit send a test alert, and seeing whether it arrives."""

import time
from collections.abc import Iterator
from pathlib import Path

from ethanose.modelfile import load_model
from ethanose.owner.checks.parts import notification_findings
from ethanose.owner.export import reading
from ethanose.owner.findings import Finding, Grade
from ethanose.owner.probe import probing, unit_running
from ethanose.unit.sensor_socket import Tick
from ethanose.unit.settings import Settings

PATIENCE_S = 45.0  # a Pi Zero on 4G needs some seconds to load Apprise and to connect
_LOOK_EVERY_S = 0.25


def send_test_alert(settings: Settings) -> list[Finding]:
    """The unit itself sends it, so that its own logins and permissions are what is tried."""
    with unit_running(settings), probing(settings, load_model(settings.model)) as probe:
        earlier = _test_alerts(settings.state_dir).keys()
        probe.unit().send_test_alert()
        give_up_at, look_at = time.monotonic() + PATIENCE_S, 0.0
        for tick in probe.ticks:
            if (now := time.monotonic()) >= look_at:
                alerts = _test_alerts(settings.state_dir)
                findings = list(_findings(settings, tick, [alerts[n] for n in alerts - earlier]))
                if now >= give_up_at or all(each.grade is not Grade.FAIL for each in findings):
                    break
                look_at = now + _LOOK_EVERY_S
    return findings


def _test_alerts(state_dir: Path) -> dict[str, bool]:
    """By id, whether the broker has taken each."""
    with reading(state_dir) as journal:
        return {alert.id: delivered for alert, delivered in journal.alerts() if alert.test}


def _findings(settings: Settings, tick: Tick, delivered: list[bool]) -> Iterator[Finding]:
    faults = {fault.part: fault.message for fault in tick.state.faults}
    if tick.reading.fault:
        yield Finding("chip", Grade.FAIL, tick.reading.fault)
    if not delivered:
        cause = faults.get("journal", "see: journalctl -u ethanose")
        yield Finding("alert", Grade.FAIL, f"the unit did not raise the test alert; {cause}")
        return
    yield Finding("alert", Grade.OK, "the unit raised a test alert")
    if "buzzer" in faults:
        yield Finding("gpio", Grade.WARN, faults["buzzer"])
    if settings.broker and all(delivered):
        yield Finding("broker", Grade.OK, f"{settings.broker.url} took it")
    elif settings.broker:
        cause = faults.get("broker") or tick.broker_problem or "it has not answered yet"
        yield Finding("broker", Grade.FAIL, cause)
    yield from notification_findings(settings, waiting=Grade.FAIL)
