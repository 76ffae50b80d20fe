"""What a unit learns from its own drives, and what it carries across a restart."""

import msgspec
import numpy as np
import pytest
from msgspec import structs

from ethanose import EthanoseError
from ethanose.calibration.progress import learning
from ethanose.detection import Detector, FrontEnd, Memory
from ethanose.detection.baseline.clean_air import CleanAir
from support.timelines import USUAL, air, alerts, judge, model, spoiled

NEW, CALIBRATED = model(calibrated=False), model()
DAYS = [0.1, -0.2, 0.3, 0.0, -0.1, 0.2, -0.3, 0.1, 0.0, -0.1]


def after(samples, memory=None, of=NEW):
    detector = Detector(of, memory)
    detector.feed(samples)
    return msgspec.json.decode(msgspec.json.encode(detector.memory), type=Memory)


def taught(levels, of=NEW, memory=None):
    memory = Memory.of(of, memory)
    for level in levels:
        memory = memory.after_drive(USUAL + np.broadcast_to(level, 3))
    return memory


def top(memory):
    return memory.usual_and_top()[1] - USUAL


def test_a_new_unit_takes_its_first_minutes_for_clean_air_and_says_that_it_has_learned_nothing():
    assert learning(NEW) == (0, 10, None, ())
    assert not alerts(judge(air(400, {0: 1.5}), calibrated=False))


def test_a_new_unit_takes_a_slow_rise_of_3x_over_its_first_minutes_for_vapour():
    slow = air(3000, {0: -0.5, 200: 0, 3000: 1.4})
    assert next(iter(alerts(judge(slow, calibrated=False)))) == pytest.approx(2750, abs=30)


def test_five_clear_minutes_teach_a_drive_by_its_latest_level():
    assert after(air(335)).drives == ()
    (levels,) = after(air(900, {0: -0.3, 500: 0.1})).drives
    assert levels == pytest.approx([USUAL + 0.1] * 3, abs=0.01)
    assert after(spoiled(air(400), 0, 400, [1], 0)).drives[0][1] is None


def test_a_drive_with_an_exposure_teaches_nothing():
    assert after(air(1500, {400: 0, 410: 1, 600: 1, 610: 0})).drives == ()


def test_the_range_narrows_as_drives_are_learned():
    progress = [learning(NEW, taught(DAYS[:count])) for count in (1, 3, 10)]
    assert progress == [(1, 10, 2.7, ()), (3, 10, 2.4, ()), (10, 10, 2.0, ())]
    assert alerts(judge(air(100, {0: 1.1}), taught(DAYS), calibrated=False)) == {50: "raised"}


@pytest.mark.parametrize("drinks", [[0], [0, 1], [4, 7]])
def test_a_drink_that_went_unseen_at_power_on_is_not_learned(drinks):
    tainted = [1.4 if day in drinks else level for day, level in enumerate(DAYS)]
    assert top(taught(tainted)) == pytest.approx(top(taught(np.delete(DAYS, drinks))))


@pytest.mark.parametrize(("of", "days"), [(NEW, DAYS), (CALIBRATED, [])])
def test_sixty_drives_in_faint_vapour_raise_the_range_by_less_than_half_of_it(of, days):
    first = taught(days, of)
    later = taught([0.47] * 60, of, first)
    assert top(later) - top(first) == pytest.approx([0.2] * 3)
    assert later.usual_and_top()[0] - first.usual_and_top()[0] == pytest.approx([0.2] * 3)
    assert len(later.drives) == 30
    assert later.drives[: len(days)] == first.drives


def test_the_range_follows_sensors_that_age_downwards():
    assert taught([-0.4] * 30, CALIBRATED).usual_and_top()[0] == pytest.approx([USUAL - 0.3] * 3)


def test_a_range_from_two_batches_of_days_is_that_from_all_at_once():
    days, unknown = np.array(DAYS)[:, None], CleanAir.unknown(1)
    whole, joined = unknown.joined(days), unknown.joined(days[:4]).joined(days[4:])
    assert (*joined.centre, *joined.spread, joined.days) == pytest.approx((0, *whole.spread, 10))
    assert whole.spread[0] == pytest.approx(np.sqrt((0.30 + 6 * 0.04) / 15))


@pytest.mark.parametrize("shift", [1.0, -1.0])
def test_a_sensor_that_reads_otherwise_on_three_drives_is_learned_again(shift):
    swapped = [[level, level + shift, level] for level in DAYS]
    assert learning(NEW, taught(DAYS + swapped[:2])).replaced == ()
    memory = taught(DAYS + swapped[:3])
    assert learning(NEW, memory)[::3] == (3, ("ch1",))
    assert memory.usual_and_top()[0] - USUAL == pytest.approx([0, shift, 0], abs=0.1)
    assert learning(NEW, taught(DAYS + swapped))[::3] == (10, ())


def test_a_sensor_that_is_declared_replaced_is_forgotten():
    memory = taught(DAYS, CALIBRATED).without("ch2")
    assert np.isnan(top(memory)).tolist() == [False, False, True]
    assert learning(CALIBRATED, memory)[::3] == (0, ("ch2",))
    with pytest.raises(EthanoseError, match="no sensor ch9; they are ch0, ch1, ch2"):
        memory.without("ch9")


def test_another_calibration_or_other_sensors_start_afresh():
    memory = structs.replace(taught(DAYS), exposure={0: (USUAL, 1.0)})
    assert Memory.of(NEW, memory) == memory
    assert (Memory.of(CALIBRATED, memory).drives, Memory.of(CALIBRATED, memory).exposure) == (
        (),
        memory.exposure,
    )
    assert Memory.of(NEW.for_sensors(("a", "b", "c")), memory).exposure == {}


SHARES = np.array([1, 0.6, 0.4])
LEFT_IN_A_DRINK = after(air(700, {300: 0, 310: 0.6}, shares=SHARES), of=CALIBRATED)


@pytest.mark.parametrize(
    ("levels", "goes_on"),
    [
        (0.6 * SHARES, True),
        (0.6 * SHARES + 0.05, True),
        (0.9 * SHARES, True),  # stronger, in the same pattern
        (0.25 * SHARES, False),
        ([0.4, 0.4, 0.4], False),  # another day, on which all read high
        ([0, 0, 0], False),
    ],
)
def test_an_exposure_goes_on_after_a_restart_only_if_the_air_is_like_it(levels, goes_on):
    windows = judge(air(400, {0: 1}, shares=levels), LEFT_IN_A_DRINK)
    assert alerts(windows) == ({50: "raised", 285: "sustained"} if goes_on else {})


def test_the_last_exposure_is_looked_for_only_at_the_start():
    assert after(air(60), LEFT_IN_A_DRINK, CALIBRATED) == LEFT_IN_A_DRINK
    assert after(air(120), LEFT_IN_A_DRINK, CALIBRATED).exposure == {}
    assert not alerts(judge(air(1500, {100: 0, 1300: 0.6}, shares=SHARES), LEFT_IN_A_DRINK))


def test_other_vapour_at_the_start_is_raised_while_it_looks():
    assert alerts(judge(air(100, {0: 1.5}), LEFT_IN_A_DRINK)) == {50: "raised"}


@pytest.mark.parametrize("knots", [{310: 2, 700: 1}, {305: 0.3}])
def test_a_burst_or_a_mere_draught_is_not_carried_over(knots):
    assert after(air(500, {300: 0} | knots), of=CALIBRATED).exposure == {}


def test_a_calibration_that_names_another_unit_is_set_aside():
    own = structs.replace(CALIBRATED, unit_id="van-1")
    assert own.for_unit("van-1") == own
    assert CALIBRATED.for_unit("van-2") == CALIBRATED
    assert own.for_unit("van-2") == NEW
    assert NEW.with_calibration_of(own) == own
    assert own.with_calibration_of(model(2)) == own


def test_a_model_takes_other_sensors_unless_it_reads_one_by_name():
    other = structs.replace(CALIBRATED, unit_id="van-1").for_sensors(("left", "right"))
    assert (other.sensors, other.calibrated, other.unit_id) == (("left", "right"), False, None)
    named = structs.replace(NEW, svm=structs.replace(NEW.svm, features=("mean ch1",)))
    with pytest.raises(EthanoseError, match="ch0, ch1, ch2, and cannot read left, right"):
        named.for_sensors(("left", "right"))
    assert NEW.with_front_end(FrontEnd(load_kohm=1)).front_end.load_kohm == 1


def test_a_lasting_exposure_is_remembered_by_each_working_sensors_line_and_excess():
    drink = spoiled(air(700, {300: 0, 310: 0.6}, shares=SHARES), 500, 700, [2], np.nan)
    exposure = after(drink, of=CALIBRATED).exposure
    assert list(exposure) == [0, 1]
    assert (*exposure[0], *exposure[1]) == pytest.approx((USUAL, 0.6, USUAL, 0.36), abs=0.03)


def test_a_sent_classifier_takes_over_the_range_of_the_model_before_it():
    spec = structs.replace(CALIBRATED.conditioning, clean_air=CleanAir((1.0,) * 3, (0.1,) * 3, 4))
    old = structs.replace(CALIBRATED, conditioning=spec)
    assert NEW.with_calibration_of(old).clean_air == old.clean_air
