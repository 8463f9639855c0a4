"""Two pixels packed into each word, so that a multiplication makes two products: see `ap_conv_packed.h`."""

from dataclasses import replace

from planner.ir.task import Task
from planner.kernels.int8.layer import Int8Layer, Loops, round_up
from planner.kernels.params import WORD_BYTES
from planner.kernels.portable import runs

LEAST_WEIGHT = -128
SLOTS = 5
"""The patches' worth of scratch that two patches and their words take."""


def suits(layer: Int8Layer) -> bool:
    """Whether it has pixels to pair, and no two products that are added together can leave 16 bits."""
    if layer.groups > 1 or layer.pixels == 1 or layer.accumulates:
        return False
    is_least = layer.weights.reshape(layer.out_channels, -1) == LEAST_WEIGHT
    return not (is_least[:, :-1:2] & is_least[:, 1::2]).any()


def tasks(layer: Int8Layer, loops: Loops, copy: str = "portable_copy") -> list[Task]:
    """For loops whose cost leaves out the walk, and whose kernel's name leaves out `_pixels` or `_patches`."""
    loops = replace(loops, run_depth=layer.depth // layer.sliding.y.size)
    if layer.is_pointwise:
        loops = replace(loops, kernel=f"{loops.kernel}_pixels", cost=loops.cost + runs.walking_pixels(layer))
        return [layer.by_pixels(loops, WORD_BYTES * round_up(layer.depth, 2))]
    loops = replace(loops, kernel=f"{loops.kernel}_patches", cost=loops.cost + runs.gathering(layer, 2, copy))
    loops = replace(loops, row_alignment=1 if layer.sliding.channels % WORD_BYTES else WORD_BYTES)
    return [layer.by_patches(loops, SLOTS * round_up(layer.depth, WORD_BYTES), holds=holds) for holds in (False, True)]
