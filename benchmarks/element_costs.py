"""Fits the weights in planner/ops/element_costs.json to QEMU's counts, and prints the loops that fit worst.

python -m benchmarks.element_costs
"""

import json
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

import planner
from planner.ops import element_costs
from tests.support import random_inputs, run_plan
from tests.support.element_cases import element_models

SEEDS = range(24)
MEASURED = [("generic", "rv32imc"), ("generic", "cortex-m4"), ("cortex-m4", "cortex-m4"), ("cortex-m55", "cortex-m55")]


def measure(model: bytes, cpu: str, board: str) -> list[tuple[element_costs.Cost, float]]:
    """Each step's cost, with the instructions that QEMU counts for one of its units."""
    arbitrary = property(lambda cost: 100 + hash(tuple(cost.counts)) % 100)  # so that every form is sometimes chosen
    with patch.object(element_costs.Cost, "per_unit", arbitrary):
        plan = planner.plan(model, cpu=cpu, arena="3m")
    run = run_plan(plan, random_inputs(model, 1), board, profile=True)
    return [
        (step.task.cost, (counted - step.calls * element_costs.PER_CALL) / step.task.units)
        for step, counted in zip(plan.executables[0].program.steps, run.step_instructions, strict=True)
        if isinstance(step.task.cost, element_costs.Cost)
    ]


def fit(samples: list[tuple[element_costs.Cost, float]]) -> tuple[list[float], float]:
    """Weights that are not negative, for the least squared relative error; and the largest such error."""
    shares = np.array([np.array(cost.counts) / counted for cost, counted in samples])
    kept = shares.any(axis=0)
    while True:
        weights = np.linalg.lstsq(shares * kept, np.ones(len(shares)))[0] * kept
        if weights.min() >= 0:
            return [round(float(weight), 3) + 0.0 for weight in weights], float(np.abs(shares @ weights - 1).max())
        kept[np.argmin(weights * shares.mean(axis=0))] = False


def uses_floats(loop: str) -> bool:
    return any(word in loop for word in ("float", "f32", "quantize", "cast"))


def main() -> None:
    weights: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for cpu, board in MEASURED:
        samples = defaultdict(list)
        for seed in SEEDS:
            for model in element_models(seed):
                for cost, counted in measure(model, cpu, board):
                    if cpu != "generic" or uses_floats(cost.loop) == (board == "cortex-m4"):
                        samples[cost.loop].append((cost, counted))
        for loop, found in samples.items():
            weights[loop][cpu], error = fit(found)
            if error > 0.15:
                print(f"{cpu}: {loop} is off by up to {error:.0%}")
    lines = ",\n".join(f"{json.dumps(loop)}: {json.dumps(weights[loop])}" for loop in sorted(weights))
    Path(element_costs.__file__).with_suffix(".json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
