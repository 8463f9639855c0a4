"""What the benchmarks share: finding their input files, and reading and printing tables."""

import argparse
import csv
import re
import statistics
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from planner import PlanError


class Row(NamedTuple):
    cells: Sequence[str]
    """Those after the file's name."""
    ratio: float | None = None
    """What it adds to the geometric mean, if anything."""


def parser_for(description: str | None, suffix: str | None = None) -> argparse.ArgumentParser:
    """With a suffix, it takes such files or folders of them as `paths`."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if suffix:
        parser.add_argument("paths", type=Path, nargs="+", metavar="FILE", help=f"{suffix} files, or folders of them")
    return parser


def files_in(given: Iterable[Path], suffix: str) -> list[Path]:
    """Each folder stands for its files of that suffix."""
    return [path for each in given for path in (sorted(each.glob(f"*{suffix}")) if each.is_dir() else [each])]


def read_tsv(path: Path, columns: Iterable[str]) -> list[dict[str, str]]:
    """Raises `ValueError` unless it has those columns."""
    reader = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines(), delimiter="\t")
    if missing := [column for column in columns if column not in (reader.fieldnames or ())]:
        raise ValueError(f"{path} has no column {', '.join(missing)}")
    return list(reader)


def markdown(columns: Sequence[str], rows: Iterable[Sequence[str]] = ()) -> str:
    """A table whose first column has names, and the others figures."""
    lines = [columns, ["---", *["--:"] * (len(columns) - 1)], *rows]
    return "".join(map(_line, lines))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Such a table, each row as soon as it is measured."""
    print(markdown(columns), end="")
    for cells in rows:
        print(_line(cells), end="", flush=True)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def as_cell(name: str) -> str:
    """A file's name, without what a table or a terminal would act on."""
    return re.sub(r"[^\w .,+-]", "?", name)


def tabulate(columns: Sequence[str], paths: Iterable[Path], measure: Callable[[Path], Row]) -> int:
    """Prints a row for each file, then the mean of their ratios. Gives the exit status: 1 if any file was refused."""
    ratios: list[float] = []
    refused: list[Path] = []

    def rows() -> Iterator[list[str]]:
        for path in paths:
            try:
                cells, ratio = measure(path)
            except PlanError as error:
                print(f"{path.name}: {error}", file=sys.stderr)
                refused.append(path)
                continue
            ratios.extend([ratio] if ratio else [])
            yield [as_cell(path.stem), *cells]

    print_table(columns, rows())
    if ratios:
        print(f"\nGeometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios):.2f}")
    return int(bool(refused))


def marks(script: str) -> tuple[str, str]:
    """The lines of a page between which that script keeps its tables."""
    return f"<!-- benchmarks.{script} -->", "<!-- end -->"


def add_page_option(parser: argparse.ArgumentParser, script: str) -> None:
    def page(text: str) -> Path:
        if not (Path(text).is_file() and marks(script)[0] in Path(text).read_text()):
            raise argparse.ArgumentTypeError(f"{text} is no page with {marks(script)[0]}")
        return Path(text)

    parser.add_argument("--into", type=page, metavar="PAGE", help="also replace the tables in that page of the manual")


def write_into(page: Path, script: str, tables: str) -> None:
    start, end = marks(script)
    before, _, rest = page.read_text().partition(start)
    page.write_text(f"{before}{start}\n\n{tables}\n{end}{rest.partition(end)[2]}")
