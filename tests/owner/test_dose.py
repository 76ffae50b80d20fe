"""The dose test, in a simulated closed car."""

import socket

import numpy as np
import pytest

from ethanose.detection import FrontEnd
from ethanose.errors import EthanoseError
from ethanose.owner.checks.dose import dose_test
from ethanose.owner.replacement import declare_replaced
from ethanose.recordings.reader import read_recording
from ethanose.simulation import simulate
from support.car_owner import Cabin, owners_settings, running
from support.unit_rig import journalled

pytestmark = pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets")

PPM = 5.0


def dosed(cabin, began_s, knees_ppm, air_changes_per_h):
    """From `began_s[0]` the spirit evaporates in two minutes. After 13 the doors are opened."""
    front_end, ppm = FrontEnd(), 0.0
    for block in cabin:
        since_s = block.time_s[0] - began_s[0] if began_s else -1
        leak_per_s = (air_changes_per_h if since_s < 780 else 200) / 3600
        ppm += 0.5 * ((0 <= since_s < 120) * PPM / 120 - leak_per_s * ppm)
        level = front_end.log_conductance(block.values, "counts") + 0.62 * np.log1p(ppm / knees_ppm)
        block.values[:] = front_end.reading(level, "counts")
        yield block


@pytest.fixture
def dose(tmp_path):
    """The owner presses SPACE when told to, or at `press_s`. Gives {part: "grade message"}.

    `mishap` is the seconds after the dose at which something is raised, and what is.
    """
    settings = owners_settings(tmp_path)

    def run(knees_ppm, air_changes_per_h=1.0, press_s=None, mishap=None):
        cabin, began_s = Cabin(simulate("clean", duration_s=3600).samples, ahead_s=5), []
        with running(
            settings, dosed(cabin, began_s, np.array(knees_ppm), air_changes_per_h)
        ) as unit:

            def keys():
                if mishap and began_s and cabin.time_s > began_s[0] + mishap[0]:
                    raise mishap[1]
                if began_s or not (cabin.time_s > press_s if press_s else unit.state().test):
                    return ""
                began_s.append(cabin.time_s)
                return " "

            cabin.keys = keys
            findings = dose_test(settings, PPM, tmp_path / "set", cabin.typed)
        found = {}
        for each in findings:
            found.setdefault(each.part, []).append(f"{each.grade} {each.message}")
        return {part: "\n".join(said) for part, said in found.items()}

    run.settings = settings
    return run


def response(said):
    return float(said.partition(" gives ")[2].split()[0])


def test_keen_sensors_are_measured_and_a_later_test_shows_the_one_that_has_dulled(dose, tmp_path):
    found = dose([1.0] * 6 + [2.5])
    assert response(found["ch0"]) == pytest.approx(6**0.62, rel=0.1)
    assert response(found["ch6"]) == pytest.approx(3**0.62, rel=0.1)
    assert "ok on recirculation, this unit could sense a driver at 0.08%" in found["driver"]
    alerts = journalled(dose.settings.state_dir)
    assert alerts and all(alert.test for alert in alerts)
    kept = read_recording(found["saved"].removeprefix("note "))
    assert (kept.dose_ppm, kept.unit_id) == (PPM, "van")
    assert not kept.alcohol[:400].any() and kept.alcohol[-1400:].all()

    later = [1.0, 1.2, 6.0, 1.0, 1.0, 1.0, 2.5]
    assert [part for part, said in dose(later).items() if "dulled" in said] == ["ch2"]
    assert len(list((tmp_path / "set").glob("*dose-00[12].csv"))) == 2

    with running(dose.settings, Cabin(simulate("clean").samples)):
        declare_replaced(dose.settings, ["passenger vent"])
    found = dose(later)
    assert "and gave" in found["ch1"] and "and gave" not in found["ch2"]


def test_sensors_at_the_datasheets_minimum_cannot_sense_a_driver(dose):
    assert dose([17.0] * 7)["driver"].count("could not sense") == 2


def test_a_leaky_car_is_refused_and_its_recording_is_kept_out_of_training(dose, tmp_path):
    found = dose([1.0] * 7, air_changes_per_h=15)
    assert found["dose"].startswith("fail") and "faded too fast" in found["dose"]
    assert "driver" not in found
    assert [path.suffix for path in (tmp_path / "set").iterdir()] == [".refused"]


def test_a_dose_before_the_air_has_settled_is_refused(dose, tmp_path):
    assert list(dose([1.0] * 7, press_s=150)) == ["dose"]
    assert not (tmp_path / "set").exists()


@pytest.mark.parametrize("after_s", [660, 760])
def test_ctrl_c_late_in_the_test_or_while_airing_still_gives_the_result(dose, after_s):
    found = dose([1.0] * 7, mishap=(after_s, KeyboardInterrupt))
    assert response(found["ch0"]) == pytest.approx(6**0.62, rel=0.1)


def test_a_unit_that_stops_early_is_named_and_its_recording_is_kept(dose):
    found = dose([1.0] * 7, mishap=(60, EthanoseError("the unit stopped")))
    assert found["dose"] == "fail not measured: the unit stopped"
    assert read_recording(found["saved"].removeprefix("note ")).alcohol.sum() > 100


def test_a_folder_that_cannot_be_written_is_refused_before_the_test(tmp_path, monkeypatch):
    settings = owners_settings(tmp_path)
    monkeypatch.setattr("os.access", lambda *_: False)  # root may write anywhere
    with pytest.raises(EthanoseError, match=r"dose-001\.csv: cannot be written"):
        dose_test(settings, PPM, tmp_path, str)


def test_it_asks_for_the_car_and_the_spirit_and_refuses_too_much(cli):
    said = cli("doctor", "--dose", input="\n\n5\n")
    assert "use [0.1]" in said.output
    assert said.exit_code == 1 and "use about 0.1 mL" in said.output
