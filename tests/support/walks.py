"""The public sober walks as motions, and a sway to plant in them. For tests and benchmarks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ethanose.impairment.gait.differences import differences_of
from ethanose.impairment.gait.motion import RATE_HZ, Stream, motion_of
from ethanose.impairment.gait.readers import read_motion
from ethanose.impairment.gait.simulate import sway
from ethanose.impairment.study.folder import Phase, Study
from ethanose.tables.table import read_table


def watch_walks(folder, seconds=None):
    """Three walks for each of 44 people (Quiroz, Geangu and Yong 2018): 25 Hz, no gravity."""
    people = {}
    for path in sorted((folder / "watch-walks/walking_data").glob("*.gz")):
        table = read_table(path)
        rows = np.column_stack([table.numbers(column) for column in table.columns[1:8]])
        people[path.name[:7]] = []
        for walk in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1):
            walk = walk[len(walk) // 3 :][: 25 * seconds] if seconds else walk
            time_s = np.arange(len(walk)) / 25
            rotation = Stream(time_s, np.radians(walk[:, 4:]))
            motion = motion_of(path.name, Stream(time_s, walk[:, 1:4]), rotation=rotation)
            people[path.name[:7]].append(motion)
    return people


def chair_walks(folder, runs=None):
    """8 people who rise, walk 3 m, turn and sit again (Matey-Sanz, Casteleyn and Granell 2023)."""
    return {
        person.name: [
            {
                "phone": read_motion(path),
                "watch": read_motion(Path(str(path).replace("_sp", "_sw"))),
            }
            for path in sorted(person.glob("*_sp.csv.gz"))[:runs]
        ]
        for person in sorted((folder / "phone-watch-walks").glob("s*"))
    }


def swaying(motion, rms_m_s2, rng):
    """The same walk with a slow wander added, in a direction of its own."""
    direction = rng.normal(size=3)
    if motion.gravity is not None:
        direction = np.cross(direction, motion.gravity.mean(axis=0))
    wander = rms_m_s2 * sway(np.arange(len(motion.acceleration)) / RATE_HZ, rng)
    added = np.outer(wander, direction / np.linalg.norm(direction))
    return replace(motion, acceleration=motion.acceleration + added)


def labelled(walks, above):
    """`walks[person]` are measured walks; those in `above`, as (person, index), count as over."""
    phases, breath = {}, {}
    for person, own in walks.items():
        starts = 3600.0 * np.arange(len(own))
        levels = np.array([0.08 * ((person, n) in above) for n in range(len(own))])
        breath[person] = starts, levels
        phases |= {Phase(person, str(n), s, s + 60): own[n] for n, s in enumerate(starts)}
    arms = dict.fromkeys(walks, "treatment")
    return differences_of(Study(Path(), arms, tuple(phases), breath, None, False), phases)


def random_half(walks, rng):
    """Half of the walks that are not a person's first."""
    later = [(person, n) for person, own in walks.items() for n in range(1, len(own))]
    return {later[n] for n in rng.permutation(len(later))[: len(later) // 2]}
