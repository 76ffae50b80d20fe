"""A study: its people, phases and breath readings, and the cases made from them."""

from ethanose.impairment.study.cases import Cases
from ethanose.impairment.study.folder import Phase, Study, read_study
from ethanose.impairment.study.tasks import THRESHOLD, Task

__all__ = ["THRESHOLD", "Cases", "Phase", "Study", "Task", "read_study"]
