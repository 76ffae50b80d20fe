"""Judging a model on people that it has not seen."""

from ethanose.impairment.assessment.figures import Assessment
from ethanose.impairment.assessment.held_out import assess, clock, fit, why_not
from ethanose.impairment.assessment.summary import Summary, as_table

__all__ = ["Assessment", "Summary", "as_table", "assess", "clock", "fit", "why_not"]
