"""How large a model may be. Each limit is far above what a microcontroller runs, and keeps planning within 1 GiB."""

import math

from planner.ir.errors import InputError
from planner.ir.graph import Node, Tensor
from planner.ir.task import Task

MIB = 1 << 20

MAX_FILE_BYTES = 64 * MIB
MAX_RECIPE_BYTES = 2 * MIB
MAX_OPERATORS = 10_000
"""A subgraph's operators count once for each use of it, as do its operands."""
MAX_OPERANDS = 100_000
MAX_NESTING = 8
MAX_RANK = 8
MAX_TENSOR_BYTES = 256 * MIB
MAX_TENSOR_PIXELS = 1 << 22
"""The product of all of a tensor's dimensions but the last, which bounds the rows that it can be cut into."""
MAX_WINDOW_STEP = (1 << 15) - 1
"""A convolution's stride or dilation. TFLite Micro's convolutions keep them in 16 bits."""
TALL_ROWS = 512
"""A task with more rows runs in a loop, which is planned and verified in arrays."""
MAX_TALL_ROWS = 16_000_000
"""The rows of all the tall tasks of a graph."""
MAX_ROWS = 300_000
"""The rows of all its other tasks. Planning and verifying follow each one."""
MAX_ROW_READS = 10_000_000
"""The same, with a row counted once for each window that covers it."""
MAX_CONSTANT_BYTES = 128 * MIB
"""All the constants of a model, once unpacked or filled."""
MAX_SPARSE_ELEMENTS = 1 << 24
MAX_FOLDED_BYTES = 64 * MIB
"""All the constants that folding makes."""
MAX_DESCRIPTION_ITEMS = 4_000_000
"""Characters of names, dimensions, scales and option values, in all. A flatbuffer can share one list many times."""


def check_rank(tensor: Tensor) -> None:
    if len(tensor.shape) > MAX_RANK:
        raise InputError(
            f"tensor {tensor.name!r} has {len(tensor.shape)} dimensions, and the limit is {MAX_RANK}; "
            "merge some of them and convert the model again"
        )


def check_tensor(tensor: Tensor) -> None:
    """Refuse a shape that no buffer can have. A 0 does not excuse the dimensions beside it."""
    check_rank(tensor)
    if any(size < 0 for size in tensor.shape):
        raise InputError(f"{tensor} has a negative dimension; convert the model again with fixed shapes")
    size_bytes = math.prod(size or 1 for size in tensor.shape) * tensor.dtype.item_bytes
    if size_bytes > MAX_TENSOR_BYTES:
        raise InputError(
            f"{tensor} spans {size_bytes} bytes, and the limit for one tensor is {MAX_TENSOR_BYTES}; "
            "check the shape, or use a smaller input"
        )
    if math.prod(size or 1 for size in tensor.shape[:-1]) > MAX_TENSOR_PIXELS:
        raise InputError(
            f"the dimensions of {tensor} before the last multiply to more than the limit of {MAX_TENSOR_PIXELS:,}; "
            "check the shape, or use a smaller input"
        )


def check_steps(node: Node) -> None:
    """A global pool is stored with the stride of its whole input."""
    limit = MAX_TENSOR_PIXELS if node.op.endswith("_POOL_2D") else MAX_WINDOW_STEP
    for name, value in node.options.items():
        if name.startswith(("stride_", "dilation_")) and value > limit:
            raise InputError(
                f"{node} has the {name} {value:,}, and the limit is {limit:,}; "
                "use a smaller one and convert the model again"
            )


class Allowance:
    """A running total, which refuses the model as soon as it passes its limit."""

    def __init__(self, limit: int, what: str) -> None:
        self._limit = limit
        self._what = what
        self._used = 0

    def spend(self, amount: int) -> None:
        self._used += amount
        if self._used > self._limit:
            raise InputError(
                f"the model has at least {self._used:,} {self._what}, and the limit is {self._limit:,}; "
                "if the file is not damaged, plan a smaller model"
            )


def rows_in(task: Task) -> int:
    """Its units, or the rows of an operand if they are more."""
    return max(task.units, *(int(access.end.max()) for access in task.reads + task.writes))


def rows_read(task: Task) -> int:
    return sum(int(read.end.sum() - read.first.sum()) for read in task.reads)


class Workload:
    """Refuses a graph as soon as its tasks have too many rows to plan."""

    def __init__(self) -> None:
        self._rows = Allowance(MAX_ROWS, "rows in its operators")
        self._tall_rows = Allowance(MAX_TALL_ROWS, "rows in its tall operators")
        self._reads = Allowance(MAX_ROW_READS, "reads of a row")

    def add(self, task: Task) -> None:
        rows = rows_in(task)
        if rows > TALL_ROWS:
            self._tall_rows.spend(rows)
        else:
            self._rows.spend(rows)
            self._reads.spend(rows_read(task))
