"""Each stated limit refuses a model that is past it, in a process that may use 1 GiB."""

import os
import subprocess
import sys

import numpy as np
import pytest

from planner.ir import limits
from tests.support import Builder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")

PLAN_EACH = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
import planner
for path in sys.argv[1:]:
    try:
        print("planned", planner.plan(path).arena_bytes)
    except planner.InputError as error:
        print(error)
"""


def relu(shape):
    b = Builder()
    return b.build(b.op("RELU", [b.input(shape)]))


def operators():
    b = Builder()
    b.outputs(b.op("RELU", [b.input((1,))]))
    b.graph.operators *= limits.MAX_OPERATORS + 1
    return b.build()


def operands():
    b = Builder()
    return b.build(b.op("ADD_N", [b.input((1,))] * limits.MAX_OPERANDS))


def calls(depth, width):
    """Each subgraph calls the next from `width` operators."""
    b = graph = Builder()
    for _ in range(depth):
        x, callee = graph.input((), "bool"), graph.subgraph()
        for _ in range(width):
            x = graph.op("IF", [x, x], then_subgraph_index=callee.index, else_subgraph_index=callee.index)
        graph.outputs(x)
        graph = callee
    graph.outputs(graph.input((), "bool"))
    return b.build()


def shared_weights():
    """A small file whose constants all name one buffer."""
    b = Builder()
    first = b.constant(np.zeros(limits.MIB, np.int8))
    copies = [b.like(first) for _ in range(limits.MAX_CONSTANT_BYTES // limits.MIB)]
    for copy in copies:
        copy.table.buffer = first.table.buffer
    return b.build(first, *copies)


def long_name():
    b = Builder()
    return b.build(b.input((1,), name="x" * (limits.MAX_DESCRIPTION_ITEMS + 1)))


def folded():
    b = Builder()
    return b.build(b.op("RANGE", [0, limits.MAX_FOLDED_BYTES // 4 + 1, 1]))


def pools(count, height, window_height):
    b = Builder()
    x = b.input((1, height, 1, 1))
    for _ in range(count):
        x = b.pool(x, size=(window_height, 1), stride=1, padding="SAME")
    return b.build(x)


def window(**step):
    b = Builder()
    return b.build(b.conv(b.input((1, 5, 6, 4)), 3, 3, **step))


def filled(fields):
    return f'output: "x" operand {{ name: "x" type: INT8 {fields} filler {{ tag: "constant" arg: "1" }} }}'.encode()


CASES = {
    "operators.tflite": (operators, limits.MAX_OPERATORS),
    "repeated_calls.tflite": (lambda: calls(limits.MAX_NESTING, 4), limits.MAX_OPERATORS),
    "operands.tflite": (operands, limits.MAX_OPERANDS),
    "nesting.tflite": (lambda: calls(limits.MAX_NESTING + 1, 1), limits.MAX_NESTING),
    "rank.tflite": (lambda: relu((1,) * (limits.MAX_RANK + 1)), limits.MAX_RANK),
    "tensor.tflite": (lambda: relu((limits.MAX_TENSOR_BYTES + 1,)), limits.MAX_TENSOR_BYTES),
    "pixels.tflite": (lambda: relu((limits.MAX_TENSOR_PIXELS + 1, 2)), limits.MAX_TENSOR_PIXELS),
    "rows.tflite": (lambda: pools(limits.MAX_ROWS // 500 + 1, 500, 2), limits.MAX_ROWS),
    "tall_rows.tflite": (lambda: pools(limits.MAX_TALL_ROWS // 10**6 + 1, 10**6, 2), limits.MAX_TALL_ROWS),
    "row_reads.tflite": (lambda: pools(60, 500, 500), limits.MAX_ROW_READS),
    "stride.tflite": (lambda: window(stride=(1, limits.MAX_WINDOW_STEP + 1)), limits.MAX_WINDOW_STEP),
    "dilation.tflite": (lambda: window(dilation=limits.MAX_WINDOW_STEP + 1), limits.MAX_WINDOW_STEP),
    "constants.tflite": (shared_weights, limits.MAX_CONSTANT_BYTES),
    "names.tflite": (long_name, limits.MAX_DESCRIPTION_ITEMS),
    "folded.tflite": (folded, limits.MAX_FOLDED_BYTES),
    "long.recipe": (lambda: b"#" * (limits.MAX_RECIPE_BYTES + 1), limits.MAX_RECIPE_BYTES),
    "filled.recipe": (lambda: filled(f"shape {{ dim: {limits.MAX_FILE_BYTES + 1} }}"), limits.MAX_FILE_BYTES),
    "sparse.recipe": (
        lambda: filled(f"make_sparse: true shape {{ dim: {limits.MAX_SPARSE_ELEMENTS + 1} }}"),
        limits.MAX_SPARSE_ELEMENTS,
    ),
    "huge.tflite": (lambda: relu((1,)), limits.MAX_FILE_BYTES),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in CASES.items():
        (folder / name).write_bytes(make())
    os.truncate(folder / "huge.tflite", 2 << 30)
    command = [sys.executable, "-c", PLAN_EACH, *(folder / name for name in CASES)]
    # numpy's BLAS reserves address space for each core.
    done = subprocess.run(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return dict(zip(CASES, done.stdout.decode().splitlines(), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_a_model_past_a_limit_is_refused_with_that_limit(answers, name):
    assert f" {CASES[name][1]}" in answers[name].replace(",", "")
