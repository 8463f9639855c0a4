"""Runs every variant of every task of a model on a board, laid out by hand, as tightly as its promises allow.

The planner picks one variant and overlaps rows only where that pays, so it would leave most promises untested. Here the
whole arena is the program's input and output. Each operator must read a model input and write a model output.
"""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

from passes.lower import lower
from passes.memory.views import variants
from planner.frontends import load_bytes
from planner.ir.cost import RUNNER_CALL
from planner.ir.graph import DType, Tensor
from planner.ir.program import Executable, Operand, Port, Program, Space, Step
from planner.machine.catalogue import PROCESSORS
from planner.machine.processor import Processor
from planner.options import Options
from targets.c import render_c
from targets.image import build_image
from tests.support import BOARDS, run_plan

GUARD_BYTES = 8


def kernel_instructions(step, cpu):
    """The estimate, without the runner's share."""
    return cpu.usage(step.work + RUNNER_CALL * -step.calls).instructions


@dataclass
class Trial:
    case: int
    step: Step
    cpu: Processor
    output: bytes = b""
    counted: int = 0

    @property
    def estimated(self):
        return kernel_instructions(self.step, self.cpu)


class _Arena:
    def __init__(self):
        self.size = 0

    def take(self, size, alignment, below=0):
        """As badly aligned as is allowed."""
        start = self.size + GUARD_BYTES + below
        start += -start % (2 * alignment) + alignment
        self.size = start + size + GUARD_BYTES
        return start


def _step(task, band, arena):
    """At one unit to a call, an output row lies as near as it may to the input row that dies in that call."""
    (read,), (write,) = task.reads, task.writes
    distance = read.sweep.distance_bytes if read.sweep else 0
    room = max(read.row_bytes, write.row_bytes)
    sources = [arena.take(room, read.row_alignment, distance) for _ in range(read.tensor.size_bytes // read.row_bytes)]
    targets = []
    for unit in range(int(write.end.max())):
        dies = read.first[unit] < min([read.end[unit], *read.first[unit + 1 :]])
        overlaps = read.sweep and band == 1 and dies
        targets.append(sources[read.first[unit]] - distance if overlaps else arena.take(write.row_bytes, 1))
    scratch = (arena.take(task.scratch_bytes, task.scratch_alignment),) if task.scratch_bytes else ()
    operands = Operand(Space.ARENA, tuple(sources)), Operand(Space.ARENA, tuple(targets))
    return Step(task, band, operands, scratch * -(-task.units // band))


def _plan(steps, size, cpu):
    whole = Port(Tensor("arena", DType.UINT8, (size,)), 0)
    order = tuple(number for number, step in enumerate(steps) for _ in range(step.calls))
    executable = Executable("net", Program(tuple(steps), order, (whole,), (whole,), size), (), size, 8)
    port = {"offset": 0, "size_bytes": size, "shape": [size], "dtype": "uint8"}

    def write(folder, name):
        for path, data in render_c([executable], [build_image(executable)], cpu, name).items():
            (folder / path).write_bytes(data)

    report = {"arena_bytes": size, "inputs": [port], "outputs": [port]}
    summary = SimpleNamespace(options=Options())
    return SimpleNamespace(to_json=lambda: report, summary=summary, executables=[executable], write=write)


def run_variants(model, inputs, board, bands=(1, 3), cpu=None, **build):
    """A trial for each variant and band. Fails if a kernel writes anywhere but its output rows and scratch."""
    graph, cpu, arena = load_bytes(model).graph, PROCESSORS[cpu or BOARDS[board].cpu], _Arena()
    trials = [  # a graph with no inputs has none that is whole in RAM, so layers that accumulate are offered too
        Trial(graph.inputs.index(task.reads[0].tensor), _step(variant, band, arena), cpu)
        for task in lower(replace(graph, inputs=()), Options(cpu=cpu), None).work
        for variant in variants(task)
        for band in dict.fromkeys(min(band, variant.units) for band in bands)
    ]
    before = np.random.default_rng(0).integers(0, 256, arena.size, np.uint8)
    for trial in trials:
        rows = trial.step.operands[0].rows
        for start, row in zip(rows, inputs[trial.case].view(np.uint8).reshape(len(rows), -1), strict=True):
            before[start : start + len(row)] = row
    run = run_plan(_plan([trial.step for trial in trials], arena.size, cpu), [[before]], board, **build)
    after = run.outputs[0][0].copy()
    for number, trial in enumerate(trials):
        step, row_bytes = trial.step, trial.step.task.writes[0].row_bytes
        spans = [slice(start, start + row_bytes) for start in step.operands[1].rows]
        trial.output = b"".join(after[span].tobytes() for span in spans)
        trial.counted = run.step_instructions[number] if run.step_instructions else 0
        for span in spans + [slice(start, start + step.task.scratch_bytes) for start in step.scratch[:1]]:
            after[span] = before[span]
    assert not np.flatnonzero(after != before).size, "a kernel wrote outside its output and scratch"
    return trials, run
