"""The operators. A module here lists those it defines in `OPS`, and needs no other registration."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from planner.ops.definition import Op


@cache
def definitions() -> dict[str, Op]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return {op.name: op for module in modules for op in getattr(module, "OPS", ())}
