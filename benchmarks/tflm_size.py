"""Holds the size model of TFLite Micro against arenas measured on untouched models.

    python -m benchmarks.tflm_size baseline.tsv folder/of/models

The table has the columns name, cpu, kernels and arena_bytes, and each NAME.tflite is in the folder. The exit status is
1 if any prediction is too small, or more than 5% plus 1 KiB too large.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.tables import parser_for, read_tsv
from planner.frontends import load
from planner.machine.catalogue import PROCESSORS
from planner.options import Kernels
from planner.pipeline.tflite.stored import read_subgraphs
from planner.tflm.arena import Interpreter
from planner.tflm.needs import Build

KERNELS: dict[str, Kernels] = {"reference": "reference", "cmsis_nn": "cmsis-nn", "cmsis-nn": "cmsis-nn"}


def predicted_bytes(model: Path, build: Build) -> int:
    """With every tensor left to the run-time planner."""
    return Interpreter(read_subgraphs(load(model).flatbuffer), build).footprint({}).arena_bytes


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_for(__doc__)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("models", type=Path)
    given = parser.parse_args(arguments)
    rows = read_tsv(given.baseline, ["name", "cpu", "kernels", "arena_bytes"])
    held = 0
    print(f"{'model':20} {'cpu':11} {'kernels':10} {'measured':>9} {'predicted':>9} {'ratio':>7}")
    for row in rows:
        measured = int(row["arena_bytes"])
        build = Build(PROCESSORS[row["cpu"]], KERNELS[row["kernels"]])
        ours = predicted_bytes(given.models / f"{row['name']}.tflite", build)
        holds = measured <= ours <= measured * 1.05 + 1024
        held += holds
        figures = f"{measured:9,} {ours:9,} {ours / measured:7.2%}"
        print(f"{row['name']:20} {row['cpu']:11} {row['kernels']:10} {figures}{'' if holds else '  out of range'}")
    print(f"{held} of {len(rows)} hold")
    return int(held < len(rows) or not rows)


if __name__ == "__main__":
    sys.exit(main())
