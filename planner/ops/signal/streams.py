"""The operators that keep the end of a stream from one inference to the next."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.ir.graph import Array, DType, Node, Shape, Tensor
from planner.ops.arguments import ranked
from planner.ops.families import CIRCULAR_BUFFER
from planner.ops.shipped import AMOUNT, COUNT, FLAG, INT32_MAX, Setting, new_state, require, shipped
from planner.ops.signal.spectra import last_size

_INT16, _FLOAT32, _INT8 = (DType.INT16,), (DType.FLOAT32,), (DType.INT8,)
_FLAGGED = _INT16, (DType.INT16, DType.BOOL)


class Framing(NamedTuple):
    """Each lane is its `kept` samples followed by the input's. Frame f is the `size` from `f * step` of those."""

    kept: int
    size: int
    step: int
    first_wait: int = 0
    """How many frames are not valid at the start."""
    later_wait: int = 0
    """The same, after each valid one."""
    repeats_first: bool = False
    """What is kept starts as copies of the first input, and not as zeros."""


def buffer_stride(node: Node) -> int:
    """Of a CIRCULAR_BUFFER: it lets one inference in this many go on. It is not positive if the file gives none."""
    return int(node.options["cycles_max"])


def with_buffer_stride(node: Node, stride: int) -> Node:
    return replace(node, options={"cycles_max": stride})


def framing(node: Node) -> Framing:
    options, samples = node.options, last_size(node)
    if node.op == "SignalDelay":
        return Framing(options["delay_length"], samples, samples)
    if node.op == "SignalStacker":
        ahead = options["stacker_right_context"]
        kept = (options["stacker_left_context"] + ahead) * samples
        return Framing(kept, kept + samples, samples, ahead, options["stacker_step"] - 1, repeats_first=True)
    size, step = options["frame_size"], options["frame_step"]
    waits = (size - 1) // step
    return Framing(size - step, size, step) if options["prefill"] else Framing(waits * step, size, step, waits)


def _delay(node: Node) -> list[Shape]:
    return [(*node.input(0).shape[:-1], last_size(node))]


def _framer(node: Node) -> list[Shape]:
    form = framing(node)
    frames, rest = divmod(last_size(node), form.step)
    require(node, not rest, f"{node.input(0)} to end in whole steps of {form.step}")
    require(node, form.kept >= 0, "a frame_size of at least its frame_step to prefill")
    return [(*node.input(0).shape[:-1], frames, form.size), ()]


def _stacker(node: Node) -> list[Shape]:
    form = framing(node)
    require(node, ranked(node, 1).count == node.options["num_channels"], "num_channels values in its input")
    require(node, form.later_wait * form.step < form.size, "a stacker_step of at most the frames that it stacks")
    return [(form.size,), ()]


def _framing_state(node: Node) -> list[Tensor]:
    form, lanes = framing(node), node.input(0).count // last_size(node)
    kept = new_state(node, "kept", DType.INT16, lanes * form.kept)
    if len(node.outputs) == 1:
        return [kept]
    return [kept, new_state(node, "clock", DType.INT32, 2, np.array([form.first_wait, form.repeats_first], np.int32))]


def _unless_valid(node: Node, is_valid: Array) -> list[Array]:
    return [np.full(node.output.count, not is_valid.all()), np.zeros(1, bool)]


def _overlap_add(node: Node) -> list[Shape]:
    source, step = node.input(0), node.options["frame_step"]
    require(node, len(source.shape) > 1 and step <= source.shape[-1], f"frames of at least {step}, not {source}")
    return [(*source.shape[:-2], source.shape[-2] * step)]


def _overlap_state(node: Node) -> list[Tensor]:
    source = node.input(0)
    frames, size = source.shape[-2:]
    lanes = source.count // (frames * size)
    return [new_state(node, "sums", source.dtype, lanes * (size - node.options["frame_step"]))]


def _circular(node: Node) -> list[Shape]:
    source = ranked(node, 4)
    require(node, source.shape[:2] == (1, 1), f"one batch of one slot, not {source}")
    return [(1, node.output.count // source.count, *source.shape[2:])]


def _circular_state(node: Node) -> list[Tensor]:
    count = node.output.count
    slots = new_state(node, "slots", DType.INT8, count, np.full(count, node.output.zero_point, np.int8))
    return [slots, new_state(node, "cycles", DType.INT32, 1)]


OPS = (
    shipped("SignalDelay", _delay, (_INT16, _INT16), settings={"delay_length": AMOUNT}, state=_framing_state),
    shipped(
        "SignalFramer",
        _framer,
        _FLAGGED,
        settings={"frame_size": COUNT, "frame_step": COUNT, "prefill": FLAG},
        state=_framing_state,
        unwritten=_unless_valid,
    ),
    shipped(
        "SignalStacker",
        _stacker,
        _FLAGGED,
        settings=dict.fromkeys(("num_channels", "stacker_step"), COUNT)
        | dict.fromkeys(("stacker_left_context", "stacker_right_context"), AMOUNT),
        state=_framing_state,
        unwritten=_unless_valid,
    ),
    shipped(
        "SignalOverlapAdd",
        _overlap_add,
        (_INT16, _INT16),
        (_FLOAT32, _FLOAT32),
        settings={"frame_step": COUNT},
        state=_overlap_state,
    ),
    shipped(
        CIRCULAR_BUFFER,
        _circular,
        (_INT8, _INT8),
        settings={"cycles_max": Setting(-INT32_MAX, default=0)},
        state=_circular_state,
    ),
)
