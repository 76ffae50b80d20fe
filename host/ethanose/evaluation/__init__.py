"""Judging a model, and reporting the result as a page.

A group is a set of rows that resemble each other, such as those of one drive or one person. To hold
a group out is to test on it a model that was trained without it. Splits and intervals work with
whole groups, because treating their rows as independent would flatter the model.
"""
