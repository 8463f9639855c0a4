"""Prints the value after each pass, as one numbered text file each. The same plan gives the same bytes."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from planner.ir.graph import Graph
from planner.ir.program import Program
from planner.report.words import printable
from targets.c_text import MARK

_HEADING = f"# {MARK}: after "


def dump_files(name: str, values: Iterable[tuple[str, object]]) -> dict[str, bytes]:
    """By file name. `values` has the name of each pass and what it made."""
    files = {}
    for number, (step, value) in enumerate(values):
        text = "\n".join([_HEADING + step, *_sections(value)])
        lines = map(printable, text.split("\n"))
        files[f"{name}.{number:02}.{step}.txt"] = "".join(f"{line}\n" for line in lines).encode()
    return files


def stale_dumps(folder: Path, name: str, files: Collection[Path]) -> list[Path]:
    """What an earlier dump of this name wrote, and this one does not."""
    pattern = re.compile(rf"{name}\.\d+\.\w+\.txt")
    others = (path for path in folder.glob(f"{name}.*.txt") if path not in files and pattern.fullmatch(path.name))
    return [path for path in others if path.is_file() and path.read_bytes().startswith(_HEADING.encode())]


def _sections(value: object) -> Iterator[str]:
    """A graph or a program comes with those nested in it. A list holds all the subgraphs of a file."""
    if isinstance(value, Graph):
        yield from _sections(list(value.walk()))
    elif isinstance(value, list):
        yield from (f"subgraph {graph.index}\n{graph}" for graph in value)
    elif isinstance(value, Program):
        yield from (f"program {number}\n{program}" for number, program in enumerate(value.walk()))
    else:
        yield str(value)
