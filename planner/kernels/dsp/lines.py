"""Int8 3x3 depthwise convolution, a channel along a line at a time (`ap_depthwise_dsp_lines.h`)."""

from dataclasses import replace

import numpy as np

from planner.ir.cost import Cost, counts
from planner.ir.task import Access, Sweep, Task
from planner.kernels.dsp.blocks import Scaling
from planner.kernels.int8.layer import Int8Layer, Loops, stream
from planner.ops.window import Window

RUNS = {1: 12, 2: 8}
"""`AP_LINE_RUN` and `AP_STRIDED_LINE_RUN`, by the stride along a line."""
MAX_STEP_BYTES = 0xFFFF
SHORT_ROW = 12
"""A row of fewer outputs spends much of its time starting, so a taller image may go by columns."""


def tasks(layer: Int8Layer, scaling: Scaling) -> list[Task]:
    """For a depthwise layer that shifts right."""
    sliding = layer.sliding
    if not all(w.size == 3 and w.dilation == 1 and max(w.before, w.after) <= 1 for w in (sliding.y, sliding.x)):
        return []
    is_tall = sliding.batches == 1 and sliding.out_width < min(SHORT_ROW, sliding.out_height)
    offers = (_task(layer, scaling, by_columns) for by_columns in ((True, False) if is_tall else (False,)))
    return [task for task in offers if task]


def _ends_in_padding(window: Window, inputs: int) -> bool:
    return window.span(0, window.outputs(inputs))[1] > inputs


def _task(layer: Int8Layer, scaling: Scaling, by_columns: bool) -> Task | None:
    sliding, channels = layer.sliding, layer.out_channels
    axes = (sliding.x, sliding.width), (sliding.y, sliding.height)
    (along, length), (across, breadth) = reversed(axes) if by_columns else axes
    step_bytes = sliding.channels * (sliding.width if by_columns else 1)
    after = _ends_in_padding(along, length)
    inner = along.outputs(length) - after
    if inner < 1 or along.stride not in RUNS or step_bytes > MAX_STEP_BYTES:
        return None

    weights = layer.weights[..., 0] if by_columns else layer.weights[..., 0].swapaxes(1, 2)
    steps = np.full((channels, 1), step_bytes, "<u2")
    scales = np.stack([scaling.multipliers, scaling.divisors, layer.bias], 1)
    order = np.arange(channels).reshape(layer.groups, -1).T.ravel()
    packed = stream(scales[order], weights[order, :, :2].astype("<i2"), weights[order, :, 2].astype("<i2"), steps)

    lines, outputs = across.outputs(breadth), channels * along.outputs(length)
    name = "strided_lines" if along.stride > 1 else "lines"
    channel = counts(f"dsp_{name}", channels=1, outputs=inner, runs=-(-inner // RUNS[along.stride]), last_outputs=after)
    channel += counts("dsp_lines", padded_channels=(across.before + _ends_in_padding(across, breadth)) / lines)
    line = counts("dsp_lines", lines=1, repeats=channels // layer.groups) + channel * channels
    line += counts("dsp_lines", signed_outputs=scaling.is_signed * outputs)
    line += counts("dsp_outputs", settled=scaling.clamps * outputs)
    cost = Cost(counts("dsp_lines", calls=1), line * lines if by_columns else line + counts("dsp_lines", rows=1))

    loops = Loops(f"depthwise_dsp_{'signed_' * scaling.is_signed}{name}", cost, packed)
    keeps_shape = (sliding.width, sliding.channels) == (sliding.out_width, channels)
    task = layer.by_rows(loops, Sweep(outputs, 1, 1, -1) if keeps_shape else None)
    if by_columns:
        task = replace(task, reads=(Access.whole(sliding.source),), writes=(Access.whole(layer.node.output),))
    loaded = min(along.span(0, along.outputs(length))[1], length)
    shape = {"before": along.before, "after": int(after), "inner": inner, "in_bytes": loaded * step_bytes}
    flags = {"by_columns": int(by_columns), "settles": int(scaling.clamps), "input_zero": sliding.source.zero_point}
    return replace(task, params={"conv": {**task.params, "padding": None}, **shape, **flags})
