"""Turns what a user types into `Options`, and refuses what makes no sense."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import get_args

from planner.ir.errors import InputError
from planner.ir.graph import Shape
from planner.machine.catalogue import GENERIC, HOST, PROCESSORS, choices
from planner.machine.processor import Feature
from planner.options import Kernels, Options, Solver, Target

InputShapes = Mapping[str, Sequence[int]] | Sequence[str | tuple[str | None, Sequence[int]]]
"""By name; or each as the command takes it, or as a name (None for the next input) and a shape."""

_SIZE = re.compile(r"(?:(0x[0-9a-f]{1,16})|(\d{1,18}(?:\.\d{0,9})?|\.\d{1,9})\s*(?:([kmg])i?)?b?)", re.ASCII)
MAX_EFFORT = 1e6
MIN_MHZ, MAX_MHZ = 0.001, 100_000


def parse_size(size: int | str) -> int:
    """65536, 64k, 64KB, 64KiB, 1.5m or 0x10000. A k is 1024, and a fraction of a byte is dropped."""
    match = _SIZE.fullmatch(str(size).strip().lower().replace("_", ""))
    if not match or (match[2] and "." in match[2] and not match[3]):
        raise InputError(f"{size!r} is not a size; write it like 65536, 64k, 1.5m or 0x10000")
    return int(match[1], 16) if match[1] else int(Fraction(match[2]) * 1024 ** " kmg".index(match[3] or " "))


def parse_shapes(shapes: InputShapes) -> list[tuple[str | None, Shape]]:
    entries = shapes.items() if isinstance(shapes, Mapping) else [shapes] if isinstance(shapes, str) else shapes
    return [_parse_shape(each) if isinstance(each, str) else (each[0], _sizes(each[1])) for each in entries]


def _sizes(shape: Sequence[int]) -> Shape:
    return _parse_shape("x".join(map(str, shape)))[1]


def _parse_shape(text: str) -> tuple[str | None, Shape]:
    """[NAME=]1x96x96x3, with x or commas between the sizes."""
    name, _, sizes = text.rpartition("=")
    words = re.split(r"\s*[xX,]\s*", sizes.strip(" []()"))
    if not all(re.fullmatch(r"0*[1-9]\d{0,9}", word, re.ASCII) for word in words):
        raise InputError(f"{text!r} is not a shape; write positive sizes like 1x96x96x3 or image=1x96x96x3")
    return name or None, tuple(map(int, words))


def resolve(given: Options, cpu: str | None, kernels: Kernels | None) -> Options:
    """Fills in the defaults that depend on other options."""
    allowed = {"target": get_args(Target), "solver": get_args(Solver), "cpu": PROCESSORS, "kernels": get_args(Kernels)}
    for name, value in {"target": given.target, "solver": given.solver, "cpu": cpu, "kernels": kernels}.items():
        if value is not None and value not in allowed[name]:
            listed = choices() if name == "cpu" else ", ".join(allowed[name])
            raise InputError(f"{value!r} is not a choice for --{name}; it takes {listed}")
    if not 0 < given.effort <= MAX_EFFORT:
        raise InputError(f"--effort must be above 0 and at most {MAX_EFFORT:g}, not {given.effort}")
    if given.mhz is not None and not MIN_MHZ <= given.mhz <= MAX_MHZ:
        raise InputError(f"--mhz is the clock in megahertz, from {MIN_MHZ} to {MAX_MHZ:,}, not {given.mhz:g}")
    if given.mhz and given.target == "tflite":
        raise InputError("TFLite Micro's kernels are its own, so --mhz has no cycles to time; use --target c or python")
    if given.step_cycles is not None and given.step_cycles < 1:
        raise InputError(f"--step-cycles counts cycles from 1, not {given.step_cycles}")
    if given.step_cycles and given.target == "tflite":
        raise InputError("TFLite Micro cannot stop within an inference, so --step-cycles needs --target c or python")
    if given.target != "tflite" and (kernels or given.custom_op_bytes is not None):
        raise InputError("--kernels and --custom-op-bytes describe TFLite Micro, so they need --target tflite")
    if given.target == "tflite" and given.flash_budget_bytes is not None:
        raise InputError("the size of TFLite Micro's code is not known here, so --flash needs --target c or python")
    if given.target == "tflite" and given.feed_rows:
        raise InputError("TFLite Micro holds its inputs whole, so --feed-rows needs --target c or python")
    if (given.hop is not None and given.hop < 1) or given.time_axis < 0:
        raise InputError("--hop counts new rows from 1, and --time-axis counts axes from 0")
    if given.target == "tflite" and given.hop:
        raise InputError("TFLite Micro computes every window anew, so --hop needs --target c or python")
    processor = PROCESSORS[cpu] if cpu else HOST if given.target == "python" else GENERIC
    is_cortex = processor.has(Feature.CORTEX_M)
    return replace(given, cpu=processor, kernels=kernels or ("cmsis-nn" if is_cortex else "reference"))
