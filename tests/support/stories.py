"""What the detector must say of each simulated scenario. The tests and the benchmark share it."""

from ethanose.detection import Detector
from ethanose.simulation import describe, record_power_ons, simulate
from support.cars import kinds, states

STAYS = ["raised", "sustained"]


def quiet(drive, windows):
    return not kinds(windows) and windows[-1].state == "clear"


def always_clear(drive, windows):
    return states(windows, 600) == {"clear"} and quiet(drive, windows)


def clear_within_15_minutes(drive, windows):
    event = drive.events[-1]
    since_s = event.end_s if event.start_s == 0 else event.start_s
    return states(windows, since_s + 900) == {"clear"}


def stays(drive, windows):
    return kinds(windows) == STAYS and windows[-1].state == "alcohol"


def one_exposure(drive, windows):
    return kinds(windows) == [*STAYS, "cleared"]


def clears_in_ten_minutes(drive, windows):
    return one_exposure(drive, windows) and states(windows, drive.events[0].end_s + 600) == {
        "clear"
    }


def passes(drive, windows):
    return kinds(windows) == ["raised", "cleared"]


def only_the_later_drink(drive, windows):
    start_s = drive.events[0].start_s
    return states(windows, 1500, start_s) == {"clear"} and states(windows, start_s + 90) == {
        "alcohol"
    }


def alerts_on_each_leg(drive, *legs):
    return all(states(windows, 120) == {"alcohol"} for windows in legs[1:])


def _each(check, names):
    return dict.fromkeys(names.split(), check)


STORIES = {
    **_each(quiet, "supply-dip long-parked gap heaters-off"),
    **_each(always_clear, "window-open deliveries thermometer-dies thermometer-asleep"),
    **_each(clear_within_15_minutes, "window-shut warm-vent"),
    **_each(stays, "slow-rise weakening"),
    **_each(one_exposure, "overwhelming four-hours"),
    **_each(clears_in_ten_minutes, "faint open-drink warms-during-exposure dead-sensor"),
    **_each(passes, "sanitiser exhaust washer-fluid winter-sanitiser winter-washer-fluid"),
    "aired-at-ten-minutes": only_the_later_drink,
    **_each(alerts_on_each_leg, "restart short-legs"),
}


def goes_right(model, scenario, car, day):
    """After a burst, the next day's drive must be clean too."""
    drive, memory, legs = describe(scenario, car, day), None, []
    for recording in record_power_ons(drive):
        detector = Detector(model, memory)
        legs.append(detector.feed(recording.samples))
        memory = detector.memory
    if STORIES[scenario] is passes:
        after = Detector(model, memory).feed(simulate("clean", car, day + 1, 400).samples)
        return passes(drive, *legs) and not kinds(after)
    return STORIES[scenario](drive, *legs)
