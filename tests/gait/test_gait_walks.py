"""From a recording to the walking in it and its features."""

import shutil

import numpy as np
import pytest
from scipy import signal, stats
from scipy.spatial.transform import Rotation

from ethanose.errors import EthanoseError
from ethanose.impairment.accelerometer import G_M_S2
from ethanose.impairment.gait import DEVICES
from ethanose.impairment.gait.features import FAMILIES, measure
from ethanose.impairment.gait.motion import RATE_HZ, Motion, Stream, motion_of
from ethanose.impairment.gait.readers import read_motion, read_walk

UP = np.array([0, 0, G_M_S2])
UNIX_S = 1_773_532_800


def stroll(rate_hz=100, seconds=12, steps_hz=1.8):
    """Times, acceleration without gravity (forward, sideways, up) and rotation."""
    time_s = np.arange(seconds * rate_hz) / rate_hz
    step = 2 * np.pi * steps_hz * time_s
    linear = np.column_stack([1.5 * np.cos(step), 0.6 * np.sin(step / 2), 3 * np.sin(step)])
    return time_s, linear, np.outer(np.cos(step / 2), [0.3, 1.2, 0.5])


def gait_of(time_s, total, rotation=None):
    turning = None if rotation is None else Stream(time_s, rotation)
    return measure(motion_of("walk", Stream(time_s, total), rotation=turning))


def save(path, header, *columns, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, np.column_stack(columns), "%.16E", separator, header=header, comments="")


def phyphox(folder, time_s, linear, rotation):
    for file, name, unit, xyz in [
        ("Accelerometer", "Acceleration", "m/s^2", linear + UP),
        ("Linear Acceleration", "Linear Acceleration", "m/s^2", linear),
        ("Gyroscope", "Gyroscope", "rad/s", rotation),
        ("Magnetometer", "Magnetic field", "µT", 40 + rotation),
    ]:
        header = ",".join(['"Time (s)"', *(f'"{name} {axis} ({unit})"' for axis in "xyz")])
        save(folder / f"{file}.csv", header.replace("µ", "u"), time_s, xyz)
    (folder / "meta").mkdir()
    (folder / "meta/time.csv").write_text(
        f'"event","experiment time","system time"\n"START",0,{UNIX_S}\n"PAUSE",12,{UNIX_S + 12}\n'
    )
    return folder


def phyphox_zip(folder, *walk):
    return folder.parent / shutil.make_archive(folder, "zip", phyphox(folder, *walk))


def phyphox_in_german(folder, time_s, linear, rotation):
    for file, unit, xyz in [
        ("Accelerometer", "m/s^2", linear + UP),
        ("Gyroscope", "rad/s", rotation),
    ]:
        header = ";".join(['"Time (s)"', *(f'"{axis} ({unit})"' for axis in "XYZ")])
        save(path := folder / f"{file}.csv", header, UNIX_S + time_s, xyz, separator=";")
        path.write_text(path.read_text().replace(".", ","))
    return folder


def sensor_logger(folder, time_s, linear, rotation):
    files = {"Accelerometer": linear, "Gravity": UP + 0 * linear, "Gyroscope": rotation}
    for file, xyz in (files | {"AccelerometerUncalibrated": linear / G_M_S2}).items():
        stamps = (UNIX_S + time_s) * 1e9
        save(folder / f"{file}.csv", "time,seconds_elapsed,z,y,x", stamps, time_s, xyz[:, ::-1])
    (folder / "Annotation.csv").touch()
    return folder


def sensor_logger_on_a_watch(folder, time_s, linear, rotation):
    names = [
        f"{kind}{axis}" for kind in ("rotationRate", "gravity", "acceleration") for axis in "XYZ"
    ]
    columns = (UNIX_S + time_s) * 1e9, rotation, (UP + 0 * linear) / G_M_S2, linear / G_M_S2
    save(folder / "WristMotion.csv", ",".join(["time", *names]), *columns)
    return folder


def plain_in_g_and_degrees(folder, time_s, linear, rotation):
    header = "x_acc,y_acc,z_acc,GyroX,GyroY,GyroZ,timestamp"
    columns = (linear + UP) / G_M_S2, np.degrees(rotation), (UNIX_S + time_s) * 1e3
    save(folder / "a.csv", header, *columns)
    return folder / "a.csv"


@pytest.mark.parametrize(
    "export",
    [
        *(phyphox, phyphox_zip, phyphox_in_german),
        *(sensor_logger, sensor_logger_on_a_watch, plain_in_g_and_degrees),
    ],
)
def test_every_export_gives_the_same_motion(tmp_path, export):
    time_s, linear, rotation = stroll()
    expected = motion_of("", Stream(time_s, linear + UP), rotation=Stream(time_s, rotation))
    motion = read_motion(export(tmp_path / "phone", time_s, linear, rotation))
    for part in ("acceleration", "gravity", "rotation"):
        np.testing.assert_allclose(getattr(motion, part), getattr(expected, part), atol=1e-3)
    assert motion.start_s == pytest.approx(UNIX_S, abs=0.001)


@pytest.mark.parametrize(
    ("header", "time_s", "said"),
    [
        ("time_s,ax,ay,other", np.arange(500) / 50, "has no z"),
        ("time_s,gx,gy,gz", np.arange(500) / 50, "holds no acceleration"),
        ("time_s,a,b,c", np.arange(500) / 50, "has no motion"),
        ("row,ax,ay,az", np.arange(500), "no column named time_s"),
        ("time,ax,ay,az", np.arange(500) * 20, "name the time's unit"),
        ("time_s,ax,ay,az", np.arange(500) % 250 / 50, "line 252: the clock goes back"),
        ("time_s,ax,ay,az", np.r_[np.arange(499) / 50, 1e8], "lasts over 6 hours"),
    ],
)
def test_an_unusable_table_is_refused_with_its_cause(tmp_path, header, time_s, said):
    save(tmp_path / "watch.csv", header, time_s, np.ones((500, 3)))
    with pytest.raises(EthanoseError, match=rf"watch\.csv.*{said}"):
        read_walk(tmp_path, DEVICES)


@pytest.mark.parametrize("wrong", [np.s_[:, :], np.s_[:, 0], np.s_[100:200, 1], np.s_[::9, 4]])
@pytest.mark.parametrize("size", [1e30, -1e300])
def test_readings_beyond_any_sensor_are_refused(tmp_path, wrong, size):
    time_s, linear, rotation = stroll()
    readings = np.hstack([linear + UP, rotation])
    readings[wrong] = size
    save(tmp_path / "a.csv", "time_s,ax,ay,az,gx,gy,gz", time_s, readings)
    with pytest.raises(EthanoseError, match=r"a\.csv: its \w+ reaches 1e\+30"):
        read_motion(tmp_path / "a.csv")


def test_a_few_glitches_are_dropped_and_do_not_decide_the_unit(tmp_path, caplog):
    time_s, linear, rotation = stroll()
    clean = motion_of("", Stream(time_s, linear + UP), rotation=Stream(time_s, rotation))
    linear[500, 0] = rotation[100::200] = 1e30
    save(tmp_path / "a.csv", "time_s,ax,ay,az,gx,gy,gz", time_s, linear + UP, rotation)
    motion = read_motion(tmp_path / "a.csv")
    np.testing.assert_allclose(motion.acceleration, clean.acceleration, atol=0.01)
    np.testing.assert_allclose(motion.rotation, clean.rotation, atol=0.01)
    assert "rows of impossible rotation were dropped: 6" in caplog.text


def test_a_damaged_zip_and_a_device_saved_twice_are_refused(tmp_path):
    (tmp_path / "phone.zip").write_text("half a download")
    with pytest.raises(EthanoseError, match="cannot be unpacked"):
        read_walk(tmp_path, DEVICES)
    (tmp_path / "Phone").mkdir()
    with pytest.raises(EthanoseError, match="keep one"):
        read_walk(tmp_path, DEVICES)


@pytest.mark.parametrize("steps_per_min", [80, 108, 150])
def test_the_walking_is_found_between_rests_and_its_pace_is_right(steps_per_min):
    time_s, linear, _ = stroll(seconds=40, steps_hz=steps_per_min / 60)
    linear[(time_s < 12) | (time_s > 30)] = 0
    gait = gait_of(time_s, linear + UP + np.random.default_rng(0).normal(0, 0.05, linear.shape))
    assert gait.walking_s == pytest.approx(18, abs=1)
    assert gait.steps_per_min == pytest.approx(steps_per_min, abs=1)


def test_a_gap_is_not_walking():
    time_s, linear, _ = stroll(seconds=22)
    kept = (time_s < 10) | (time_s > 11.5)
    assert gait_of(time_s[kept], linear[kept] + UP).walking_s == pytest.approx(20.5, abs=0.2)


def shaking(low_hz, high_hz):
    band = signal.butter(2, (low_hz, high_hz), "bandpass", fs=100, output="sos")
    noise = signal.sosfilt(band, np.random.default_rng(1).normal(size=(3000, 3)), axis=0)
    return 2 * noise / noise.std()


@pytest.mark.parametrize(
    "linear",
    [
        np.zeros((3000, 3)),
        shaking(0.1, 40),
        shaking(0.5, 5),
        stroll(steps_hz=14)[1],
        stroll()[1][:250],
    ],
    ids=["on a table", "noise", "fidgeting", "an engine", "four steps"],
)
def test_a_recording_without_walking_is_refused(linear):
    with pytest.raises(EthanoseError, match="walk: holds no walking"):
        gait_of(np.arange(len(linear)) / 100, linear + UP)


def test_how_the_phone_sits_in_the_pocket_changes_no_feature():
    time_s, linear, rotation = stroll()
    linear += np.random.default_rng(2).normal(0, 0.2, linear.shape)
    turned = Rotation.from_rotvec([2.0, -0.7, 1.1]).apply
    upright = gait_of(time_s, linear + UP, rotation).features
    assert gait_of(time_s, turned(linear + UP), turned(rotation)).features == pytest.approx(
        upright, abs=1e-6
    )
    assert {name.partition("/")[0] for name in upright} == set(FAMILIES)


@pytest.mark.parametrize("rate_hz", [25, 62, 200])
def test_a_known_stroll_has_the_features_that_follow_from_its_formula(rate_hz):
    time_s, linear, rotation = stroll(rate_hz)
    features = gait_of(time_s, linear + UP, rotation).features
    kept = np.sinc(1.8 * 0.1)  # by the moving average
    expected = {
        "statistics/acceleration/up_rms": 3 * kept / np.sqrt(2),
        "statistics/acceleration/forward_max": 1.5 * kept,
        "statistics/acceleration/up_mean_crossings_hz": 3.6,
        "frequency/acceleration/up_top1_hz": 1.8,
        "frequency/acceleration/sideways_top1_hz": 0.9,
        "frequency/acceleration/up_energy": (3 * kept) ** 2 / 2,
        "histogram/gravity/up_at_10": 1,
        "gait/acceleration/eigenvalue1": (3 * kept) ** 2 / 2,
        "gait/acceleration/dominant_hz": 1.8,
        "gait/gravity/up_velocity": 3 * kept / (2 * np.pi * 1.8) * 2 / np.pi,
        "gait/rotation/angle_about_gravity": 0.5 * 2 / np.pi,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=0.08)


def test_statistics_and_histogram_agree_with_scipy_and_numpy():
    xyz = stroll(int(RATE_HZ), 8)[1] + np.random.default_rng(3).exponential(0.5, (400, 3))
    features = measure(Motion("walk", xyz, None, None, np.ones(400, bool), 0)).features
    assert features["statistics/acceleration/y_skewness"] == pytest.approx(stats.skew(xyz[:, 1]))
    covariance = np.cov(xyz[:, 2], xyz[:, 0], bias=True)[0, 1]
    assert features["statistics/acceleration/z_covariance_with_next"] == pytest.approx(covariance)
    shares = np.histogram(xyz[:, 2], np.arange(-12.5, 13), density=True)[0]
    assert [features[f"histogram/acceleration/z_at_{n}"] for n in range(-12, 13)] == pytest.approx(
        shares
    )
