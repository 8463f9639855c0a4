"""Builds models into firmware, checks them against TFLite Micro under QEMU, and prints what they cost.

    python -m benchmarks.firmware models/ --board cortex-m55 --baseline tflm.tsv --budgets budgets.tsv:arena

The baseline has a row for each model and processor, with the columns name, cpu, arena_bytes, stack_bytes,
flash_code_bytes, model_bytes and instructions. Of several rows, the fastest counts. Each ratio is the baseline's figure
over ours; RAM is arena and stack. QEMU counts instructions, not cycles.
"""

import csv
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import planner
from benchmarks.tables import files_in, parser_for, read_tsv
from tests.support import BOARDS, JudgeError, check_plan
from tests.support.toolchain import DEVICES

FIGURES = ("arena", "stack", "flash", "flash_estimate", "instructions", "instructions_estimate")
RATIOS = {
    "ram_ratio": (("arena_bytes", "stack_bytes"), ("arena", "stack")),
    "flash_ratio": (("flash_code_bytes", "model_bytes"), ("flash",)),
    "speed_ratio": (("instructions",), ("instructions",)),
}
"""The baseline's columns that add up to each, and our figures that do."""


def read_baseline(path: Path, cpu: str) -> dict[str, dict[str, int]]:
    columns = [column for theirs, _ in RATIOS.values() for column in theirs]
    rows = [row for row in read_tsv(path, ["name", "cpu", *columns]) if row["cpu"] == cpu]
    rows.sort(key=lambda row: -int(row["instructions"]))
    return {row["name"]: {column: int(row[column]) for column in columns} for row in rows}


def read_budgets(place: str) -> dict[str, str]:
    path, _, column = place.rpartition(":")
    return {row["name"]: row[column] for row in read_tsv(Path(path), ["name", column]) if row[column]}


def measure(path: Path, board: str, budget: str | None) -> dict[str, int]:
    plan = planner.plan(path, cpu=BOARDS[board].cpu, arena=budget)
    run, summary = check_plan(plan, path.read_bytes(), board=board, runs=1), plan.summary
    sizes = plan.arena_bytes, run.stack_bytes, run.flash_bytes, sum(summary.flash.values())
    return dict(zip(FIGURES, (*sizes, run.instructions, summary.instructions or 0), strict=True))


def ratios(ours: dict[str, int], theirs: dict[str, int]) -> list[float]:
    return [sum(map(theirs.__getitem__, above)) / sum(map(ours.__getitem__, below)) for above, below in RATIOS.values()]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_for(__doc__, ".tflite")
    parser.add_argument("--board", choices=DEVICES, default="cortex-m4")
    parser.add_argument("--baseline", type=Path, metavar="TSV")
    parser.add_argument("--budgets", metavar="TSV:COLUMN", help="by name; a model without one gets its smallest plan")
    given = parser.parse_args(arguments)
    try:
        baseline = read_baseline(given.baseline, given.board) if given.baseline else {}
        budgets = read_budgets(given.budgets) if given.budgets else {}
    except (OSError, ValueError) as error:
        parser.error(str(error))
    table, compared, status = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n"), [], 0
    table.writerow(["name", *FIGURES, *(RATIOS if baseline else ())])
    for path in files_in(given.paths, ".tflite"):
        try:
            ours = measure(path, given.board, budgets.get(path.stem))
        except (planner.PlanError, JudgeError, AssertionError) as error:
            print(f"{path.name}: {error}", file=sys.stderr)
            status = 1
            continue
        own = ratios(ours, baseline[path.stem]) if path.stem in baseline else []
        compared += [own] if own else []
        table.writerow([path.stem, *ours.values(), *(f"{ratio:.2f}" for ratio in own)])
    if compared:
        means = (statistics.geometric_mean(column) for column in zip(*compared, strict=True))
        table.writerow(["geometric mean", *[""] * len(FIGURES), *(f"{mean:.2f}" for mean in means)])
    return status


if __name__ == "__main__":
    sys.exit(main())
