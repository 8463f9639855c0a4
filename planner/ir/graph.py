"""A model as a graph of frozen tensors and nodes.

Tensors and nodes compare by identity, since real files repeat and omit names. A pass builds new ones with
`dataclasses.replace`. Keep them in dicts, never iterate a set of them: the order would differ from run to run.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from planner.ir.errors import InputError

Shape = tuple[int, ...]
Array = NDArray[Any]


class DType(StrEnum):
    BOOL = "bool"
    INT4 = "int4"
    INT8 = "int8"
    INT16 = "int16"
    INT32 = "int32"
    INT64 = "int64"
    UINT8 = "uint8"
    UINT16 = "uint16"
    UINT32 = "uint32"
    UINT64 = "uint64"
    FLOAT16 = "float16"
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    COMPLEX64 = "complex64"
    RESOURCE = "resource"
    VARIANT = "variant"
    """A TensorFlow list, until `passes.graph.tensor_lists` makes it a plain tensor."""

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        """How values are held. An int4 constant is held unpacked; a resource handle holds nothing."""
        return np.dtype({"int4": "int8", "resource": "int32", "variant": "int32"}.get(self.value, self.value))

    @property
    def item_bytes(self) -> int:
        return self.numpy.itemsize


@dataclass(frozen=True)
class Quantization:
    """real = scale * (stored - zero point), with one pair in all or one for each index of `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int = 0


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    dtype: DType
    shape: Shape
    quantization: Quantization | None = None
    data: Array | None = field(default=None, repr=False)
    """A constant's values in `shape`, or a variable's initial values (zero bytes if absent)."""
    is_variable: bool = False
    """State: it has no producer, operators update it in place, and it survives between invocations."""
    signature: Shape | None = None
    """The file's `shape_signature`, in which -1 marks a dynamic dimension."""
    index: int | None = None
    """Its number in the file's subgraph; None if a pass made it."""
    kept_channels: tuple[int, ...] | None = None
    """The indices of the last axis that are left of the file's tensor, if some were pruned."""
    axes: tuple[int, ...] | None = None
    """For a port that is taken in another order than the model's: which of the model's axes each of its own is."""
    is_compact: bool = False
    """Its values come from a constant that the file stores in fewer bytes, such as a sparse one."""
    is_shared: bool = False
    """State that several signatures use. Each of their graphs has this very tensor, and no pass may replace it."""

    @property
    def came_compact(self) -> bool:
        return self.is_compact or self.dtype in (DType.INT4, DType.FLOAT16)

    @property
    def is_constant(self) -> bool:
        return self.data is not None and not self.is_variable

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def size_bytes(self) -> int:
        return self.count * self.dtype.item_bytes

    @property
    def scale(self) -> float:
        if self.quantization is None:
            raise InputError(f"{self} has no quantisation scale")
        return self.quantization.scales[0]

    @property
    def zero_point(self) -> int:
        """0 if the tensor is not quantised."""
        return self.quantization.zero_points[0] if self.quantization else 0

    def channels(self, kept: Array, axis: int = -1) -> Tensor:
        """A new tensor with only those indices of an axis, and their scales."""
        shape, quantization = list(self.shape), self.quantization
        shape[axis] = len(kept)
        if quantization and len(quantization.scales) == self.shape[axis]:
            scales, zero_points = (
                np.take(each, kept).tolist() for each in (quantization.scales, quantization.zero_points)
            )
            quantization = Quantization(tuple(scales), tuple(zero_points), quantization.axis)
        data = None if self.data is None else np.take(self.data, kept, axis)
        return Tensor(self.name, self.dtype, tuple(shape), quantization, data, is_compact=self.is_compact)

    def __str__(self) -> str:
        number = "" if self.index is None else f" {self.index}"
        return f"tensor{number} {self.name!r} ({self.dtype}{show_shape(self.shape)})"


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    """The schema's builtin name, such as CONV_2D; CUSTOM has its own name in `options["custom_code"]`."""
    inputs: tuple[Tensor | None, ...]
    """None stands for an absent optional input."""
    outputs: tuple[Tensor, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    """The options table by the schema's field names: enums as their names, vectors as tuples. It is empty if the
    file has no table. CUSTOM has `custom_code` (str) and `custom_options` (bytes)."""
    subgraphs: tuple[Graph, ...] = ()
    """IF: then, else. WHILE: condition, body. CALL_ONCE: the initialiser."""
    intermediates: tuple[Tensor, ...] = ()
    index: int | None = None
    """Its number in the file's subgraph, or that of the operator it was derived from."""

    @property
    def reads(self) -> tuple[Tensor, ...]:
        return tuple(tensor for tensor in self.inputs if tensor is not None)

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def optional(self, slot: int) -> Tensor | None:
        return self.inputs[slot] if slot < len(self.inputs) else None

    def input(self, slot: int) -> Tensor:
        tensor = self.optional(slot)
        if tensor is None:
            raise InputError(f"{self} lacks input {slot}")
        return tensor

    def constant(self, slot: int) -> Array:
        """The values of an input that must be known when planning."""
        tensor = self.input(slot)
        if tensor.data is None or tensor.is_variable:
            raise InputError(f"{self} is dynamic: it needs the values of {tensor}, which are known only at run time")
        return tensor.data

    def substitute(self, new: Mapping[Tensor, Tensor]) -> Node:
        """This node on other tensors."""
        inputs = tuple(tensor and new.get(tensor, tensor) for tensor in self.inputs)
        return replace(self, inputs=inputs, outputs=tuple(new.get(tensor, tensor) for tensor in self.outputs))

    def __str__(self) -> str:
        number = "" if self.index is None else f" {self.index}"
        custom = f" {self.options['custom_code']!r}" if self.op == "CUSTOM" else ""
        return f"operator{number} {self.op}{custom}"


@dataclass(frozen=True, eq=False)
class Graph:
    nodes: tuple[Node, ...]
    """In an order in which they can run. Nodes that touch state take effect in this order."""
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    index: int = 0
    """Its number among the file's subgraphs."""
    notes: tuple[str, ...] = ()
    """What the report should tell the user about how passes changed it."""

    @cached_property
    def network(self) -> nx.DiGraph[Node | Tensor]:
        """The bipartite graph: tensor -> node that reads it -> tensor that it writes."""
        network: nx.DiGraph[Node | Tensor] = nx.DiGraph()
        network.add_nodes_from(self.inputs)
        for node in self.nodes:
            network.add_edges_from((tensor, node) for tensor in node.reads)
            network.add_node(node)
            network.add_edges_from((node, tensor) for tensor in node.outputs)
        network.add_nodes_from(self.outputs)
        return network

    @cached_property
    def tensors(self) -> tuple[Tensor, ...]:
        return tuple(item for item in self.network if isinstance(item, Tensor))

    def producer(self, tensor: Tensor) -> Node | None:
        return next((node for node in self.network.pred[tensor] if isinstance(node, Node)), None)

    def readers(self, tensor: Tensor) -> tuple[Node, ...]:
        return tuple(node for node in self.network.succ[tensor] if isinstance(node, Node))

    def is_private(self, tensor: Tensor) -> bool:
        """Whether one node alone reads it, and it is no output."""
        return len(self.readers(tensor)) == 1 and tensor not in self.outputs

    def substitute(self, new: Mapping[Tensor, Tensor]) -> Graph:
        """This graph on other tensors."""
        return replace(
            self,
            nodes=tuple(node.substitute(new) for node in self.nodes),
            inputs=tuple(new.get(tensor, tensor) for tensor in self.inputs),
            outputs=tuple(new.get(tensor, tensor) for tensor in self.outputs),
        )

    def walk(self) -> Iterator[Graph]:
        """This graph, then those nested in it."""
        yield self
        for node in self.nodes:
            for subgraph in node.subgraphs:
                yield from subgraph.walk()

    def __str__(self) -> str:
        numbers = {tensor: i for i, tensor in enumerate(t for t in self.tensors if not t.is_constant)}

        def use(tensor: Tensor | None) -> str:
            if tensor is None:
                return "-"
            return f"const{show_shape(tensor.shape)}" if tensor.is_constant else f"%{numbers[tensor]}"

        def define(tensors: tuple[Tensor, ...]) -> str:
            return ", ".join(f"{use(tensor)}: {tensor.dtype}{show_shape(tensor.shape)}" for tensor in tensors)

        def line(node: Node) -> str:
            call = f"{node.op}({', '.join(map(use, node.inputs))})"
            return f"{define(node.outputs)} = {call}" if node.outputs else call

        body = map(line, self.nodes)
        return "\n".join([f"input {define(self.inputs)}", *body, f"output {', '.join(map(use, self.outputs))}"])


@dataclass(frozen=True)
class PortNames:
    """What a signature calls each input and output, by its position. A port may have no such name."""

    inputs: Mapping[int, str] = field(default_factory=dict, hash=False)
    outputs: Mapping[int, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    """The file's name without its folder and suffix."""
    graph: Graph
    flatbuffer: bytes | None = field(default=None, repr=False)
    """The `.tflite` bytes that the `index` fields refer to, if it was read from any."""
    notes: tuple[str, ...] = ()
    """What the report should tell the user about how the model was read."""
    unknowns: tuple[str, ...] = ()
    """What the file leaves open, or says in a way that is not understood, and that could change a result."""
    port_names: PortNames = field(default_factory=PortNames)
    rewritten_customs: tuple[str, ...] = ()
    """The custom operators that became builtin ones, so that a function of the user's would not be called."""


def show_shape(shape: Shape) -> str:
    return f"[{','.join(map(str, shape))}]"
