"""Fits prices in planner/machine/prices to QEMU's counts, and prints the loops that fit worst.

python -m benchmarks.prices

It covers the loops that `tests.support.element_cases` runs, and fits what they count in each unit by least squares.
Portable code is measured on RV32IMC, except that float kernels are measured on a Cortex-M4, which has an FPU.
"""

import json
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

import planner
from planner import machine
from planner.ir.cost import Counts
from planner.machine.processor import Processor
from tests.support import random_inputs, run_plan
from tests.support.element_cases import element_models

SEEDS = range(24)
BOARDS = {"generic": ("rv32imc", "cortex-m4"), "cortex-m4": ("cortex-m4",), "cortex-m55": ("cortex-m55",)}
TOLERANCE = 0.15

Sample = tuple[Counts, float]
"""The work in one unit, and the instructions that QEMU counts for it."""


def arbitrary_price(cpu: Processor, work: Counts) -> float:
    """So that every form of a layer is sometimes chosen."""
    return 100 + hash(tuple(work.values())) % 100


def measure(model: bytes, cpu: str, board: str) -> list[tuple[str, Sample]]:
    """For each step that runs a single loop, that loop and its sample."""
    with patch.object(Processor, "price", arbitrary_price):
        plan = planner.plan(model, cpu=cpu, arena="3m")
    run = run_plan(plan, random_inputs(model, 1), board, profile=True)
    samples = []
    for step, counted in zip(plan.executables[0].program.steps, run.step_instructions, strict=True):
        cost = step.task.cost
        loop, *others = {name.partition(".")[0] for name in cost.counts(1)}
        if cost.per_unit and not others:
            in_units = counted - step.calls * plan.summary.options.cpu.price(cost.per_call)
            samples.append((loop, (cost.per_unit, in_units / step.task.units)))
    return samples


def fit(samples: list[Sample]) -> tuple[dict[str, float], float]:
    """Prices that are not negative, for the least squared relative error; and the largest such error."""
    names = sorted({name for work, _ in samples for name in work})
    shares = np.array([[work.get(name, 0) / counted for name in names] for work, counted in samples])
    kept = np.ones(len(names), bool)
    while (prices := np.linalg.lstsq(shares * kept, np.ones(len(shares)))[0] * kept).min() < 0:
        kept[np.argmin(prices * shares.mean(axis=0))] = False
    fitted = {name.partition(".")[2]: round(float(price), 3) + 0.0 for name, price in zip(names, prices, strict=True)}
    return fitted, float(np.abs(shares @ prices - 1).max())


def uses_floats(loop: str) -> bool:
    return any(word in loop for word in ("float", "f32", "quantize", "cast"))


def samples_by_loop(cpu: str) -> dict[str, list[Sample]]:
    samples = defaultdict(list)
    for board in BOARDS[cpu]:
        for model in (model for seed in SEEDS for model in element_models(seed)):
            for loop, sample in measure(model, cpu, board):
                if cpu != "generic" or uses_floats(loop) == (board == "cortex-m4"):
                    samples[loop].append(sample)
    return samples


def main() -> None:
    for cpu in BOARDS:
        path = Path(machine.__file__).parent / "prices" / f"{cpu}.json"
        table = json.loads(path.read_text())
        for loop, samples in samples_by_loop(cpu).items():
            prices, error = fit(samples)
            table[loop] |= prices
            if error > TOLERANCE:
                print(f"{cpu}: {loop} is off by up to {error:.0%}")
        lines = ",\n".join(f"{json.dumps(loop)}: {json.dumps(table[loop], sort_keys=True)}" for loop in sorted(table))
        path.write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
