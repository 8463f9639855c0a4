"""Random operators that between them run every loop whose prices `benchmarks.prices` fits.

A new kernel adds its cases to a function here, or a family of its own. They should vary each of its counts apart from
the others, and take some thousands of instructions each. Every variant of each task is run, in several bands.
"""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.price_cases import audio, compact, elements, int8_layers, moves, onnx_layers, spectra
from planner.options import Thrift
from tests.frontends.onnx import models as onnx_models
from tests.support import random_inputs
from tests.support.layers import Builder


class Family(NamedTuple):
    add: Callable[[Builder], None]
    """Adds some operators, which it draws with the builder's `rng`."""
    seeds: int
    """How many such models a fit takes."""
    feeds_rows: bool = False
    thrift: Thrift = Thrift.NONE
    """How its operators save flash."""

    def model(self, seed: int) -> bytes:
        builder = Builder(seed)
        self.add(builder)
        return builder.build()

    def inputs(self, model: bytes) -> list:
        return random_inputs(model, 1)[0]


class OnnxFamily(NamedTuple):
    model: Callable[[int], bytes]
    seeds: int
    feeds_rows: bool = False
    thrift: Thrift = Thrift.NONE

    def inputs(self, model: bytes) -> list:
        return onnx_models.random_inputs(model, 1)[0]


FAMILIES = {
    "int8": Family(int8_layers.add_layers, 12),
    "maps": Family(elements.add_maps, 6),
    "pairs": Family(elements.add_pairs, 6),
    "reductions": Family(elements.add_reductions, 16),
    "moves": Family(moves.add_moves, 10),
    "layers": Family(elements.add_layers, 16),
    "control": Family(moves.add_control, 8, feeds_rows=True),
    "compact": Family(compact.add_layers, 10),
    "spectra": Family(spectra.add_spectra, 6),
    "onnx": OnnxFamily(onnx_layers.model, 4),
    "audio": Family(audio.add_operators, 5),
    "small_code": Family(int8_layers.add_layers, 6, thrift=Thrift.SMALL_CODE),
}
"""A count belongs to the first family that priced it. The others take that price as given."""
