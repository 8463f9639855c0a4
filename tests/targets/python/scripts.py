"""Runs scripts beside a written folder, in interpreters that have no installed package."""

import ast
import runpy
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import planner
from tests.support import Builder
from tests.support.toolchain import require

INTERPRETERS = ("cpython", "micropython")
on_both = pytest.mark.parametrize("interpreter", INTERPRETERS)

_PRELUDE = """
import sys
sys.path.insert(0, ".")
import net

def fault(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except BaseException as error:
        return type(error).__name__ + ": " + str(error)

def infer(model, values):
    for view, value in zip(model.inputs, values):
        view[:] = value
    model.invoke()
    return [bytes(view) for view in model.outputs]
"""


def command(interpreter: str) -> list[str]:
    return [sys.executable, "-ISB"] if interpreter == "cpython" else [require("micropython")]


def run(interpreter: str, folder, script: str, **given):
    """The value of the script's `result`. It is given `net`, two helpers and the named values."""
    lines = [_PRELUDE, *(f"{name} = {value!r}" for name, value in given.items()), textwrap.dedent(script)]
    source = "\n".join([*lines, "print(repr(result))"]).encode()
    done = subprocess.run(command(interpreter), input=source, cwd=folder, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return ast.literal_eval(done.stdout.decode())


def write(source, folder, **options):
    if options.get("cpu") is None:
        require("cc")
    plan = planner.plan(source, target="python", **options)
    plan.write(folder, "net")
    return plan


def as_bytes(runs) -> list[list[bytes]]:
    return [[np.asarray(value).tobytes() for value in values] for values in runs]


def small_network(seed: int = 0, name: str = "frame") -> bytes:
    b = Builder(seed)
    features = b.conv(b.input((1, 9, 7, 3), name=name), 8, size=3)
    return b.build(b.add(b.depthwise(features), features))


def running_total(seed: int = 0) -> bytes:
    b = Builder(seed)
    x = b.input((4,), "float32")
    variable = b.op("VAR_HANDLE", [], b.tensor((), "resource"), container="", shared_name="total")
    total = b.op("ADD", [b.op("READ_VARIABLE", [variable], b.like(x)), x])
    b.op("ASSIGN_VARIABLE", [variable, total], [])
    return b.build(total)


def loaded(plan, folder):
    """The plan's module, in this process."""
    plan.write(folder, name="net")
    return SimpleNamespace(**runpy.run_path(str(folder / "net.py")))
