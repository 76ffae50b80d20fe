"""Which events the dashboard hands to its notifier. The notifier's own tests cover the rest."""

from unittest.mock import create_autospec

import pytest

from ethanose.dashboard.server import Dashboard
from ethanose.errors import EthanoseError
from ethanose.messaging.broker import Broker
from ethanose.notifying.notifier import Notifier
from support.fleet_messages import alert, state


def listen(desk):
    desk.monitor.notifier = create_autospec(Notifier, instance=True, problem=None)
    return desk.monitor.notifier


def test_a_unit_that_goes_off_with_an_alert_open_is_told_with_its_latest_figures(desk):
    notifier = listen(desk)
    desk.hear(alert(), state(state="alcohol", exposure_id="e1", peak=3.6, time_s=360.0))
    notifier.cut_off.assert_not_called()
    desk.status("offline")
    (latest,) = notifier.cut_off.call_args.args
    assert (latest.exposure_id, latest.peak, latest.duration_s) == ("e1", 3.6, 60)


def test_a_dashboard_that_was_off_for_a_week_does_not_call_a_driving_unit_overdue(desk):
    desk.hear(state("driving"), state("gone"))
    desk.restart()
    desk.now_s += 7 * 86_400
    desk.monitor.reconnected()
    notifier = listen(desk)
    desk.wait(20)
    desk.hear(state("driving", heartbeat_s=600.0))
    desk.wait(200)
    assert {call.args[0] for call in notifier.overdue.call_args_list} == {"gone"}


def test_a_deleted_alert_is_forgotten_and_not_told_again(desk):
    desk.hear(alert(kind="sustained"))
    notifier = listen(desk)
    desk.post("delete", unit="van-1", exposure="e1")
    desk.hear(alert(kind="sustained"), state())
    notifier.forget.assert_called_once_with("van-1", "e1")
    notifier.alert.assert_not_called()
    notifier.state.assert_called_once()


def test_telling_of_every_alert_is_a_setting(desk):
    notifier = listen(desk)
    desk.post("settings", notify_raised=True)
    assert notifier.every_raised is True


@pytest.mark.parametrize("url", ["depot.example", "ftp://depot.example", "https://a.example/b"])
def test_an_address_that_would_make_dead_links_is_refused(url, tmp_path):
    with pytest.raises(EthanoseError, match="--public-url"):
        Dashboard(Broker("mqtt://127.0.0.1"), tmp_path, public_url=url)
