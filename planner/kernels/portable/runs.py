"""The work of bringing each pixel's inputs to a loop as one run."""

from planner.ir.cost import Cost, counts
from planner.kernels.int8 import work
from planner.kernels.int8.layer import Int8Layer
from planner.kernels.params import WORD_BYTES


def walking_pixels(layer: Int8Layer) -> Cost:
    """Of `ap_conv_by_pixels`."""
    return Cost(counts("portable_pixels", calls=1), counts("portable_pixels", rows=1, pixels=layer.sliding.out_width))


def gathering(layer: Int8Layer, tile: int, copy: str = "portable_copy") -> Cost:
    """Of `ap_conv_by_patches` with `ap_conv_gather.h`, or with the loops whose counts `copy` names.

    Pixels of whole words are taken to start on words. Only pairs ask for that, but other rows seldom lie otherwise.
    """
    unit = "bytes" if layer.sliding.channels % WORD_BYTES else "word_bytes"
    return work.gathering(layer, tile, lambda count: counts(copy, runs=1, **{unit: count}))
