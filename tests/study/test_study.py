"""The study's tables, as a researcher types them."""

import numpy as np
import pytest

from ethanose.errors import EthanoseError
from ethanose.impairment.study.folder import read_study
from ethanose.impairment.study.simulated import simulate_study
from ethanose.impairment.study.tasks import ABOVE_LIMIT, EARLY_WARNING, above

TABLES = {
    "study.toml": 'timezone = "Europe/Zurich"\n',
    "people.csv": "person,arm\n007,Treatment\nb,placebo\n",
    "phases.csv": (
        "person,phase,start,end\n"
        "007,second,2024-06-01 11:00,2024-06-01 11:40\n"
        "007,first,2024-06-01 09:00,2024-06-01 09:40\n"
        "b,first,2024-06-02T09:00:00+02:00,2024-06-02T07:40:00Z\n"
    ),
    "breath.csv": (
        "person,time,brac_mg_l\n"
        "007,2024-06-01 11:40,0.25\n"
        "007,2024-06-01 08:55,0\n"
        "007,2024-06-01 11:00,0.35\n"
    ),
}


@pytest.fixture
def typed(tmp_path):
    """`typed(old, new)` reads the study above with one change."""

    def read(old="", new=""):
        assert any(old in text for text in TABLES.values())
        for name, text in TABLES.items():
            (tmp_path / name).write_text(text.replace(old, new), encoding="utf-8")
        return read_study(tmp_path)

    return read


def test_local_times_are_placed_in_the_studys_zone(typed):
    study = typed()
    assert [phase.name for phase in study.phases_of("007")] == ["first", "second"]
    assert study.phases[0].start_s == 1717225200  # 07:00 UTC
    cases = study.cases(study.phases)
    np.testing.assert_allclose(cases.hour, [9 + 1 / 3, 11 + 1 / 3, 9 + 1 / 3])
    np.testing.assert_allclose(cases.in_study_s, [1200, 8400, 1200])


def test_a_later_drink_does_not_seep_back_into_the_sober_drive(typed):
    study = typed()
    cases = study.cases(study.phases)
    np.testing.assert_allclose(cases.bac_g_dl, [0, 0.06, 0])
    assert EARLY_WARNING.target(cases).tolist() == [0, 1, 0]


def test_exactly_the_limit_is_not_above_it(typed):
    study = typed()
    drive = study.phases[1]
    cases = study.cases([drive] * 3, [drive.start_s, drive.end_s - 1, drive.end_s])
    assert ABOVE_LIMIT.target(cases).tolist() == [1, 1, 0]
    assert above(350 / 5000).target(cases).tolist() == [0, 0, 0]


def test_a_phase_far_from_any_reading_is_not_taken_as_sober(typed):
    study = typed("08:55", "08:00")
    with pytest.raises(
        EthanoseError, match="007 has no reading within 15 minutes of phase 'first'"
    ):
        study.cases(study.phases)


def test_a_spreadsheets_semicolons_and_decimal_commas_change_nothing(typed, tmp_path):
    clean = typed()
    for name in ("people.csv", "phases.csv", "breath.csv"):
        text = TABLES[name].replace(",", ";").replace(".", ",").replace("person", "Person")
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    saved = read_study(tmp_path)
    assert (saved.people, saved.phases) == (clean.people, clean.phases)
    np.testing.assert_array_equal(saved.breath["007"], clean.breath["007"])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('timezone = "Europe/Zurich"', "", "phases.csv, line 2: .* has no UTC offset"),
        ("Europe/Zurich", "Zurich", "study.toml: 'Zurich' is no time zone"),
        ("timezone", "version = 2\ntimezone", "has layout 2.*upgrade"),
        ("timezone", "time_zone", "unknown field"),
        ("2024-06-01 08:55", "2024-10-27 02:30", "line 3: .* clocks in .* changed"),
        ("placebo", "control", "line 3: the arm 'control' is not one of"),
        ("b,placebo", "007,placebo", "listed twice"),
        ("b,first", "c,first", "c is not in people.csv"),
        ("b,first", "b,../first", "cannot name a folder"),
        ("b,first", ",first", "line 4: the person is missing"),
        ("007,second", "007,first", "a second phase 'first'"),
        ("09:40\n", "11:10\n", "overlaps 'first'"),
        ("09:40\n", "08:40\n", "does not end after it starts"),
        (",2024-06-01 09:40\n", ",\n", "the end has no date"),
        ("0.35", "350", "line 4: the reading is missing or impossible"),
        ("0.35", "", "line 4: the reading is missing or impossible"),
        ("brac_mg_l", "level", "no column named bac_g_dl"),
        ("007,2024-06-01 11:00,0.35", "b,2024-06-01 11:00,0.35", "placebo arm but is not sober"),
    ],
)
def test_a_slip_in_the_tables_is_named(typed, old, new, complaint):
    with pytest.raises(EthanoseError, match=complaint):
        typed(old, new)


@pytest.mark.parametrize("minutes", [1, 60])
def test_a_simulated_study_follows_the_papers_plan(tmp_path, minutes):
    study = simulate_study(tmp_path, [], people=25, minutes=minutes)
    assert study.simulated
    for end in ("start_s", "end_s"):
        cases = study.cases(study.phases, [getattr(phase, end) for phase in study.phases])
        assert (EARLY_WARNING.target(cases) == (cases.treated & (cases.phase != "sober"))).all()
        assert (ABOVE_LIMIT.target(cases) == (cases.treated & (cases.phase == "severe"))).all()


def test_simulating_never_overwrites_a_real_study(cli, typed, tmp_path):
    typed()
    result = cli("study", "simulate", tmp_path)
    assert result.exit_code == 1
    assert "already holds something" in result.output
    assert "0.070" in cli("study", "check", tmp_path).output


@pytest.mark.parametrize(
    "words",
    [
        "watch train . --out breath.csv",
        "watch evaluate . --report people.csv",
        "gait train . --out model --report model",
        "gait train . --out model --report breath.csv",
        "gait evaluate . --report study.toml",
        "driving train . --out phases.csv",
        "driving evaluate . --report breath.csv",
    ],
)
def test_no_output_replaces_the_studys_data_or_another_output(cli, typed, monkeypatch, words):
    monkeypatch.chdir(typed().folder)
    result = cli(*words.split())
    assert result.exit_code == 1
    assert "would be overwritten" in result.stderr or "two outputs" in result.stderr
