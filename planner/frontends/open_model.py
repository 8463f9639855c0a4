"""A model whose graph depends on how it is to be planned, as an ONNX model's does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from planner.ir.graph import Graph, Model, Shape


class Source(Protocol):
    @property
    def size_bytes(self) -> int:
        """Of its file, with any weights that lie beside it."""
        ...

    def graph(self, shapes: Sequence[Shape], builtins_only: bool) -> Graph:
        """For inputs of those shapes. With `builtins_only` it does without arenaplan's own operators."""
        ...


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenModel(Model):
    """While an input has a dynamic size, its graph has nothing but the inputs."""

    source: Source = field(repr=False)
