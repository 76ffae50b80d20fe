"""What `study check` prints."""

from datetime import UTC, datetime

from ethanose.evaluation.report import Table
from ethanose.impairment.study.folder import Study


def phase_table(study: Study) -> Table:
    """Each phase, with the blood alcohol at its two ends."""
    rows = [
        [
            *(phase.person, study.people[phase.person], phase.name),
            f"{datetime.fromtimestamp(phase.start_s, UTC):%Y-%m-%d %H:%M}",
            round((phase.end_s - phase.start_s) / 60),
            *study.bac_g_dl(phase, [phase.start_s, phase.end_s]),
        ]
        for phase in study.phases
    ]
    columns = ["Person", "Arm", "Phase", "Start (UTC)", "Minutes", "g/dL at start", "g/dL at end"]
    return Table(f"{len(study.people)} people, {len(study.phases)} phases", columns, rows)
