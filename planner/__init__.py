"""arenaplan: plans a TensorFlow Lite model into one small, fixed arena.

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
    from planner.pipeline.api import Plan, plan

__all__ = [
    "DoesNotFitError",
    "InputError",
    "Plan",
    "PlanError",
    "UnsupportedError",
    "VerificationError",
    "load",
    "plan",
]

_HOMES = {"load": "planner.frontends", "plan": "planner.pipeline.api", "Plan": "planner.pipeline.api"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
