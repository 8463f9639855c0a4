"""arenaplan: plans a TensorFlow Lite or ONNX model into one small, fixed arena.

    result = planner.plan("model.tflite", arena="64k", cpu="cortex-m4")
    print(result.arena_bytes)
    result.write("out")

The names load on first use, so that any package can be imported first and the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from planner.ir.errors import DoesNotFitError, InputError, PlanError, UnsupportedError, VerificationError

if TYPE_CHECKING:
    from planner.frontends import load
    from planner.ir.graph import Model
    from planner.ops.control.custom import CustomOp
    from planner.pipeline.api import plan
    from planner.pipeline.result import Plan
    from planner.report.summary import Check, Summary

__all__ = [
    "Check",
    "CustomOp",
    "DoesNotFitError",
    "InputError",
    "Model",
    "Plan",
    "PlanError",
    "Summary",
    "UnsupportedError",
    "VerificationError",
    "load",
    "plan",
]
_HOMES = {
    "Check": "planner.report.summary",
    "CustomOp": "planner.ops.control.custom",
    "Model": "planner.ir.graph",
    "Plan": "planner.pipeline.result",
    "Summary": "planner.report.summary",
    "load": "planner.frontends",
    "plan": "planner.pipeline.api",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
