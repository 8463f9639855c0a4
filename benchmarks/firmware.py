"""Builds models into firmware, checks them against TFLite Micro under QEMU, and prints what they cost beside its peers.

    python -m benchmarks.firmware models/ --board cortex-m4 cortex-m55 --budgets budgets.tsv:arena \\
        --baseline tflm.tsv --cycles cycles.tsv --into docs/cycles.md

Both tables have a row for each model and processor, under the columns name and cpu. The baseline adds arena_bytes,
stack_bytes, flash_code_bytes, model_bytes and instructions; of several rows, the fastest counts. The table of cycles
adds cmsis and record, either of which may be empty. Each ratio is the peer's figure over ours, and all of a row's come
from one plan. A model that pruning speeds up has a second row without it, which the means leave out.
"""

import statistics
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import planner
from benchmarks.tables import add_page_option, as_cell, files_in, markdown, parser_for, read_tsv, write_into
from benchmarks.timing.tracing import TIMED_BOARDS, modelled_cycles
from passes.graph.prune_channels import prune_channels
from planner.pipeline import native
from tests.support import BOARDS, JudgeError, check_plan

FIGURES = ("Arena", "Stack", "Flash", "Cycles", "Estimate")
RATIOS = {
    "CMSIS-NN cycles": (("cmsis",), ("Cycles",)),
    "Record cycles": (("record",), ("Cycles",)),
    "RAM ratio": (("arena_bytes", "stack_bytes"), ("Arena", "Stack")),
    "Flash ratio": (("flash_code_bytes", "model_bytes"), ("Flash",)),
}
"""The peers' columns that add up to each, and our figures that do."""
WORTH_A_ROW = 1.1
"""How much pruning must gain."""

Figures = dict[str, int]


class Peers(NamedTuple):
    rows: list[dict[str, str]]
    """Of the same model and processor, a later one counts."""

    @staticmethod
    def read(baseline: Path | None, cycles: Path | None) -> "Peers":
        sizes = [column for ratio in ("RAM ratio", "Flash ratio") for column in RATIOS[ratio][0]]
        rows = read_tsv(baseline, ["name", "cpu", "instructions", *sizes]) if baseline else []
        rows.sort(key=lambda row: -int(row["instructions"]))
        return Peers(rows + (read_tsv(cycles, ["name", "cpu", "cmsis", "record"]) if cycles else []))

    def ratios(self, name: str, cpu: str, ours: Figures) -> dict[str, float]:
        own = (row for row in self.rows if (row["name"], row["cpu"]) == (name, cpu))
        theirs = {column: value for row in own for column, value in row.items() if value}
        return {
            ratio: sum(int(theirs[column]) for column in above) / sum(ours[figure] for figure in below)
            for ratio, (above, below) in RATIOS.items()
            if theirs.keys() >= set(above)
        }


def read_budgets(place: str) -> dict[str, str]:
    path, _, column = place.rpartition(":")
    return {row["name"]: row[column] for row in read_tsv(Path(path), ["name", column]) if row[column]}


def measure(plan: planner.Plan, model: bytes, board: str) -> Figures:
    run = check_plan(plan, model, board=board, runs=1)
    cycles = round(modelled_cycles(plan, model))
    figures = plan.arena_bytes, run.stack_bytes, run.flash_bytes, cycles, plan.summary.cycles or 0
    return dict(zip(FIGURES, figures, strict=True))


def plans(path: Path, cpu: str, budget: str | None) -> Iterator[tuple[str, planner.Plan]]:
    """Each with the name of its row."""
    plan = planner.plan(path, cpu=cpu, arena=budget)
    yield path.stem, plan
    with patch.object(native, "GRAPH_PASSES", [each for each in native.GRAPH_PASSES if each is not prune_channels]):
        whole = planner.plan(path, cpu=cpu, arena=budget)
    if whole.fits and whole.summary.cost > WORTH_A_ROW * plan.summary.cost:
        yield f"{path.stem}, not pruned", whole


def table(paths: Sequence[Path], board: str, budgets: dict[str, str], peers: Peers, failures: list[str]) -> str:
    cpu, rows, compared = BOARDS[board].cpu, [], []
    for path in paths:
        try:
            for name, plan in plans(path, cpu, budgets.get(path.stem)):
                ours = measure(plan, path.read_bytes(), board)
                ratios = peers.ratios(path.stem, cpu, ours)
                compared += [ratios] if name == path.stem else []
                rows.append((name, [f"{figure:,}" for figure in ours.values()], ratios))
        except (planner.PlanError, JudgeError, AssertionError) as error:
            failures.append(f"{path.name}: {error}")
    columns = {ratio: values for ratio in RATIOS if (values := [each[ratio] for each in compared if ratio in each])}
    if columns:
        means = {ratio: statistics.geometric_mean(values) for ratio, values in columns.items()}
        rows.append(("Geometric mean", [""] * len(FIGURES), means))
    cells = []
    for name, figures, ratios in rows:
        shown = (f"{ratios[ratio]:.2f}x" if ratio in ratios else "" for ratio in columns)
        cells.append([as_cell(name), *figures, *shown])
    return markdown([f"`{cpu}`", *FIGURES, *columns], cells)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_for(__doc__, ".tflite")
    parser.add_argument("--board", nargs="+", choices=TIMED_BOARDS, default=["cortex-m4"])
    parser.add_argument("--baseline", type=Path, metavar="TSV")
    parser.add_argument("--cycles", type=Path, metavar="TSV")
    parser.add_argument("--budgets", metavar="TSV:COLUMN", help="by name; a model without one gets its smallest plan")
    add_page_option(parser, "firmware")
    given = parser.parse_args(arguments)
    try:
        peers = Peers.read(given.baseline, given.cycles)
        budgets = read_budgets(given.budgets) if given.budgets else {}
    except (OSError, ValueError) as error:
        parser.error(str(error))
    failures: list[str] = []
    tables = "\n".join(table(files_in(given.paths, ".tflite"), each, budgets, peers, failures) for each in given.board)
    print(tables, end="")
    for failure in failures:
        print(failure, file=sys.stderr)
    if given.into and not failures:
        write_into(given.into, "firmware", tables)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
