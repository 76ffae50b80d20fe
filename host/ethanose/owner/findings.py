"""What `doctor` has to say, and how it is printed."""

from collections.abc import Sequence
from enum import StrEnum

import msgspec
from rich.console import Console
from rich.table import Table
from rich.text import Text


class Grade(StrEnum):
    OK = "ok"
    NOTE = "note"  # a part that is optional, or that could not be judged
    WARN = "warn"  # it works, but could work better
    FAIL = "fail"


class Finding(msgspec.Struct, frozen=True):
    part: str
    grade: Grade
    message: str  # for anything but `ok`, the cause and then the cure


_STYLES = {Grade.OK: "green", Grade.NOTE: "dim", Grade.WARN: "yellow", Grade.FAIL: "bold red"}


def failures(findings: Sequence[Finding]) -> list[str]:
    return list(dict.fromkeys(each.part for each in findings if each.grade is Grade.FAIL))


def print_findings(findings: Sequence[Finding]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for each in findings:
        table.add_row(Text(each.grade, _STYLES[each.grade]), Text(each.part), Text(each.message))
    console = Console()
    if console.is_terminal:
        console.print(table)
    else:  # a line each, for a log or a script
        for each in findings:
            console.out(f"{each.grade:4}  {each.part:8}  {each.message}", highlight=False)
    failed = failures(findings)
    console.out(
        f"\nTo mend: {', '.join(failed)}." if failed else "\nNothing failed.", highlight=False
    )
