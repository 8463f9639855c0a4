"""Windows, scaling, transforms and energies. The transforms' tables are made here, and they need no scratch."""

import math
from collections import Counter

import numpy as np

from planner.ir.graph import Array, DType, Node
from planner.ir.task import Sweep, Task
from planner.kernels.lowering import Lowering
from planner.kernels.params import Params
from planner.kernels.whole import whole_task
from planner.ops.signal.spectra import radices

_FFT_KERNELS = {DType.INT16: "fft_s16", DType.INT32: "fft_s32", DType.FLOAT32: "fft_f32"}


def _in_step(node: Node) -> Sweep | None:
    """Each value of the output replaces as many bytes of the input."""
    item_bytes = node.output.dtype.item_bytes
    is_alike = node.output.size_bytes == node.input(0).size_bytes and node.input(0) not in node.inputs[1:]
    return Sweep(node.output.count, item_bytes, item_bytes, -item_bytes) if is_alike else None


def _window(node: Node, lowering: Lowering) -> list[Task]:
    count, size = node.output.count, node.input(1).count
    params = {"windows": count // size, "size": size, "shift": node.options["shift"]}
    return [whole_task(node, "taper", params, sweep=_in_step(node), elements=count)]


def _auto_scale(node: Node, lowering: Lowering) -> list[Task]:
    return [whole_task(node, "auto_scale", {"count": node.output.count}, elements=node.output.count)]


def _energy(node: Node, lowering: Lowering) -> list[Task]:
    first, end, count = node.options["start_index"], node.options["end_index"], node.output.count
    params = {"first": first, "end": end, "count": count}
    return [whole_task(node, "energy", params, sweep=_in_step(node), bins=end - first, zeros=count - end + first)]


def _turns(phases: list[float], dtype: DType) -> Array:
    """Points on the unit circle. `math` gives the C library's values, which NumPy's vector code may not."""
    points = np.array([(math.cos(phase), math.sin(phase)) for phase in phases])
    if dtype != DType.FLOAT32:
        points = np.floor(0.5 + np.iinfo(dtype.numpy).max * points)
    return points.astype(dtype.numpy)


def _fft(node: Node, lowering: Lowering) -> list[Task]:
    source, factors, is_inverse = node.input(0), radices(node), node.op == "SignalIrfft"
    points, frames, sign = math.prod(factors), source.count // source.shape[-1], 1 if is_inverse else -1
    turns = points - points // max(factors)  # no butterfly reaches further
    params: Params = {
        "frames": frames,
        "samples": source.shape[-1],
        "points": points,
        "is_inverse": is_inverse,
        "radices": np.array(factors[::-1], np.uint8),
        "places": np.arange(points, dtype=np.uint16).reshape(factors).T.ravel(),
        "turns": _turns([sign * 2 * math.pi * step / points for step in range(turns)], source.dtype),
        "splits": _turns([sign * math.pi * ((step + 1) / points + 0.5) for step in range(points // 2)], source.dtype),
    }
    work = {f"radix{radix}": frames * stages * points // radix for radix, stages in Counter(factors).items()}
    work["inverse_points" if is_inverse else "points"] = frames * points
    return [whole_task(node, _FFT_KERNELS[source.dtype], params, 0, None, **work)]


LOWERINGS = {
    "SignalWindow": _window,
    "SignalFftAutoScale": _auto_scale,
    "SignalEnergy": _energy,
    "SignalRfft": _fft,
    "SignalIrfft": _fft,
}
