"""What one of each count takes on a processor: the tables in `prices/`, which `python -m benchmarks.prices` fits."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

LINE_BYTES = 16
"""The lines in which the tables count reads of flash."""


class Usage(NamedTuple):
    """What some work takes of the core and of each memory. What the memories make it wait is not included."""

    instructions: float = 0
    core_cycles: float = 0
    flash_lines: float = 0
    """Lines of constants and of code that miss a small cache, and for which the core stands still."""
    prefetched_lines: float = 0
    """Lines of code that miss it too, but are fetched while the line before runs."""
    source_accesses: float = 0
    """To the task's first operand."""
    other_accesses: float = 0
    """To all the other operands that it reads."""
    result_accesses: float = 0
    """To all that it writes."""
    scratch_accesses: float = 0


UNPRICED = Usage(1, 1)
"""Stands in for a count that no table has, so that such a gap costs accuracy and never a plan."""


@cache
def prices(table: str) -> dict[str, Usage]:
    """By count. After its name, a line has the family of cases that it was fitted to, and then a `Usage`."""
    text = (files(__package__) / "prices" / f"{table}.tsv").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in text.splitlines()[1:])
    return {name: Usage(*map(float, fields)) for name, _, *fields in rows}
