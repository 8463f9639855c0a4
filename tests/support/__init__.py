"""What the tests share: a model builder, two independent judges, and boards that run the emitted C."""

from tests.support.boards import InvokeError, Run, run_plan
from tests.support.builder import Tensor
from tests.support.judges import JudgeError, random_inputs, run_litert, run_tflm
from tests.support.layers import Builder
from tests.support.matching import assert_matches, assert_same, check_plan
from tests.support.toolchain import BOARDS, BuildError

__all__ = [
    "BOARDS",
    "BuildError",
    "Builder",
    "InvokeError",
    "JudgeError",
    "Run",
    "Tensor",
    "assert_matches",
    "assert_same",
    "check_plan",
    "random_inputs",
    "run_litert",
    "run_plan",
    "run_tflm",
]
