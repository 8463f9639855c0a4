"""What a user can ask of the compiler."""

from dataclasses import dataclass
from typing import Literal

from planner.machine.catalogue import GENERIC
from planner.machine.processor import Processor

Target = Literal["c", "python", "tflite"]
Solver = Literal["auto", "cp-sat"]
Kernels = Literal["reference", "cmsis-nn"]


@dataclass(frozen=True)
class Options:
    """The command's options, with every default resolved."""

    budget_bytes: int | None = None
    target: Target = "c"
    cpu: Processor = GENERIC
    solver: Solver = "auto"
    effort: float = 1.0
    kernels: Kernels = "reference"
    keep_inputs: bool = False
    feed_rows: bool = False
    int8_io: bool = False
    channels_last: bool = False
    custom_op_bytes: int | None = None
    """For the `tflite` target: the arena bytes that the model's custom operators ask for, in all."""
