"""Each maker's export, and plain CSV as people save it."""

import struct

import numpy as np
import pytest
from fitdecode.utils import compute_crc

from ethanose.errors import EthanoseError
from ethanose.impairment.watch.reading.exports import read_wrist

START_S = 1_717_225_200  # 2024-06-01 07:00 UTC
FIT_EPOCH_S = 631_065_600  # 1989-12-31


@pytest.fixture
def saved(tmp_path):
    def read(files, **how):
        for name, content in files.items():
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return read_wrist([tmp_path], **how)

    return read


def fit_file(*messages):
    """Each message is its number and its fields: (number, base type, format, values)."""
    body = b""
    for number, *fields in messages:
        packed = [struct.pack(f"<{len(values)}{form}", *values) for *_, form, values in fields]
        body += struct.pack("<BBBHB", 0x40, 0, 0, number, len(fields))
        for (field, kind, *_), content in zip(fields, packed, strict=True):
            body += bytes([field, len(content), kind])
        body += b"\0" + b"".join(packed)
    content = struct.pack("<BBHI4s", 12, 0x20, 2100, len(body), b".FIT") + body
    return content + struct.pack("<H", compute_crc(content))


STAMP = (253, 0x86, "I", [START_S - FIT_EPOCH_S])
DRIVE_FIT = fit_file(
    (20, STAMP, (3, 0x02, "B", [72])),
    (78, (0, 0x84, "H", [800, 850, 0xFFFF])),
    (
        165,
        *(STAMP, (0, 0x84, "H", [500]), (1, 0x84, "H", [0, 40])),
        *((5 + n, 0x88, "f", axis) for n, axis in enumerate([[600, 0], [0, 0], [-800, 1100]])),
    ),
)


def test_a_fit_file_gives_all_three_streams(saved):
    wrist = saved({"drive.FIT": DRIVE_FIT})
    assert np.array(wrist.heart_rate_bpm).tolist() == [[START_S], [72]]
    np.testing.assert_allclose(wrist.ibi_s.values, [0.8, 0.85])
    np.testing.assert_allclose(wrist.ibi_s.time_s - START_S, [0, 0.85], atol=1e-6)
    np.testing.assert_allclose(wrist.motion_g.values, [1, 1.1])
    np.testing.assert_allclose(wrist.motion_g.time_s - START_S, [0.5, 0.54], atol=1e-6)


def test_an_e4_export_is_read_without_its_other_sensors(saved):
    wrist = saved(
        {
            "ACC.csv": f"{START_S}, {START_S}, {START_S}\n32.0, 32.0, 32.0\n0,0,64\n48,64,0\n",
            "HR.csv": f"{START_S + 10}.0\n1.0\n61.00\n63.50\n",
            "IBI.csv": f"{START_S}.0, IBI\n20.5,0.75\n21.25,0.75\n",
            "EDA.csv": f"{START_S}.0\n4.0\n0.1\n",
            "tags.csv": "",
            "info.txt": "About this export",
        }
    )
    assert np.array(wrist.motion_g).tolist() == [[START_S, START_S + 1 / 32], [1, 1.25]]
    assert np.array(wrist.heart_rate_bpm).tolist() == [[START_S + 10, START_S + 11], [61, 63.5]]
    assert np.array(wrist.ibi_s).tolist() == [[START_S + 20.5, START_S + 21.25], [0.75, 0.75]]


@pytest.mark.parametrize(
    "text",
    [
        "time_s,x_g,y_g,z_g,heart_rate_bpm,ibi_ms\n1717225200,0,0,1,70,800\n1717225200.5,0,1.1,0,,\n",
        "Time;X (mg);Y (mg);Z (mg);HR;RR (s)\n"
        "2024-06-01 09:00:00,0;0;0;1000;70;0,8\n2024-06-01 09:00:00,5;0;1100;0;;\n",
        "timestamp,acc_z,acc_y,acc_x,Heart Rate,ibi\n"
        "1717225200500,0,10.787315,0,,\n1717225200000,9.80665,0,0,70,800\n",
        "time,ax (m/s^2),ay (m/s^2),az (m/s^2),bpm,ibi_s\n"
        "2024-06-01T07:00:00Z,0,0,9.80665,70,0.8\n2024-06-01T07:00:00.5Z,0,10.787315,0,,\n",
    ],
)
def test_plain_csv_reads_the_same_however_it_is_spelled(saved, text):
    wrist = saved({"HR.csv": text}, zone="Europe/Zurich")
    assert wrist.motion_g.time_s.tolist() == [START_S, START_S + 0.5]
    np.testing.assert_allclose(wrist.motion_g.values, [1, 1.1])
    assert np.array(wrist.heart_rate_bpm).tolist() == [[START_S], [70]]
    assert np.array(wrist.ibi_s).tolist() == [[START_S], [0.8]]


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"export.zip": "PK"}, "holds no CSV or FIT file"),
        ({"a.fit": DRIVE_FIT[:-5]}, "a.fit: is cut short"),
        ({"a.fit": DRIVE_FIT.replace(b"\x20\x03", b"\x20\x02")}, "damaged"),
        ({"a.csv": "1,2,3\n4,5,6\n"}, "no column named time"),
        (
            {"a.csv": "time,steps\n1,2\n"},
            "no heart_rate_bpm or ibi_ms; its columns are time, steps",
        ),
        ({"a.csv": "time,x_g,y_g,z_g\n1,0,0,\n2,0,0,\n"}, "no row with all of x_g, y_g and z_g"),
        ({"a.csv": "time,hr\n"}, "a.csv: holds no acceleration or heart data"),
        ({"a.csv": "time,x_g,y_g\n1,0,1\n"}, "its acceleration has no z"),
        ({"a.csv": "time,x,y,z\n1,0.1,0,0.2\n"}, "unit in doubt"),
        ({"a.csv": "time,x_g,y_g,z_g\n1,0,0,9.8\n"}, "put the right unit in the headings"),
        ({"a.csv": "time,x_g,y_g,z_g\n1,0,0,1\n2,0,0,1\n3,1e30,0,1\n"}, r"reaches 1e\+30"),
        ({"a.csv": "time,hr\n1,70\n2,fast\n3,70\n"}, "line 3: 'fast'"),
        ({"a.csv": "time,hr\n2024-06-01 09:00:00,70\n"}, "no UTC offset"),
        ({"a.csv": "time,hr\n0,70\n60,70\n0,80\n"}, "its clock starts again"),
        ({"a.csv": "time,x,y,z\n" + "1,0,0,1\n" * 25}, "most rows share their time"),
        ({"a.csv": "time,hr\n0,70\n60,70\n", "b.csv": "time,hr\n9,80\n"}, "for the same time as"),
    ],
)
def test_a_doubtful_export_is_refused(saved, files, complaint):
    with pytest.raises(EthanoseError, match=complaint):
        saved(files)


def test_a_real_garmin_csv_export(shared):
    folder = shared / "data/driver/garmin"
    wrist = read_wrist([folder / "acc.csv.gz", folder / "data.csv.gz"])
    assert len(wrist.motion_g.values) == 10_000 - 93  # which repeat a time
    assert wrist.motion_g.time_s[0] == pytest.approx(1571220541.702, abs=1e-4)
    assert wrist.motion_g.values[0] == pytest.approx(np.linalg.norm([36, 620, 824]) / 1000)
    assert wrist.motion_hz == pytest.approx(25, rel=0.02)
    assert (wrist.heart_rate_bpm.values[0], wrist.ibi_s.values[0]) == (79, 0.821)


@pytest.mark.parametrize("name", ["run", "walk"])
def test_a_real_fit_files_beats_keep_pace_with_its_records(shared, name):
    wrist = read_wrist([shared / f"data/driver/garmin/garmin-fenix-5-{name}.fit"])
    beats, rates = wrist.ibi_s, wrist.heart_rate_bpm
    assert len(beats.values) == {"run": 113, "walk": 62}[name]
    assert beats.time_s[0] == pytest.approx(rates.time_s[0], abs=2)
    np.testing.assert_allclose(np.diff(beats.time_s), beats.values[1:], atol=1)


def test_a_real_e4_export(shared):
    wrist = read_wrist([shared / "data/driver/stress-predict/Raw_data/S16"])
    assert [len(series.values) for series in vars(wrist).values()] == [110_262, 3436, 630]
    assert wrist.motion_hz == 32
    assert np.median(wrist.motion_g.values) == pytest.approx(1, abs=0.05)
