"""Gives every tensor the layout that leaves the least to transpose, so that a channels-first model streams too.

Transposes move through whatever operators can work in another order, until they cancel or vanish into weights. Each
chain of transposes and reshapes that is left becomes one transpose. The ports stay as they are, and so does every
integer result; a sum of floats may add its terms in another order.
"""

from dataclasses import replace

import numpy as np

from passes.graph import orderings
from passes.graph.layout_search import Choice, Family, Form, Layouts, Site
from passes.graph.orderings import Ordering, inverse, then, unmoved
from passes.graph.unit_axes import place_unit_axes
from passes.graph.walk import at_every_depth
from planner.ir.graph import Graph, Node, Quantization, Shape, Tensor
from planner.ops.freedoms import Channels, permuted
from planner.ops.movement.reshape import reshape_node
from planner.ops.movement.slices import transpose_node

MAX_PASSES = 3
"""A transpose that cuts the items where no ordering of its family can may join a family after the rest has changed."""


@at_every_depth
def choose_layouts(graph: Graph) -> Graph:
    """The graph must have been simplified."""
    return laid_out(graph)


def laid_out(graph: Graph) -> Graph:
    """The same, but not within its subgraphs."""
    for _ in range(MAX_PASSES):
        transposes = [node for node in graph.nodes if node.op == "TRANSPOSE"]
        if not transposes:
            break
        layouts = Layouts(graph)
        layouts.search()
        place_unit_axes(graph, layouts)
        before, graph = graph, _Rewriter(graph, layouts).rewritten()
        if graph is before or all(node in layouts.moves for node in transposes):
            break
    return graph


def _transposes(family: Family) -> list[Node]:
    return [node for node in family.moves if node.op == "TRANSPOSE"]


def _like(tensor: Tensor, shape: Shape) -> Tensor:
    """It has no index, since no tensor of the file holds these bytes."""
    return Tensor(f"{tensor.name} (reordered)", tensor.dtype, shape, tensor.quantization)


class _Rewriter:
    """A family in which anything changes loses its moves, and each form that is read is made when it first is."""

    def __init__(self, graph: Graph, layouts: Layouts) -> None:
        self._graph, self._layouts = graph, layouts
        self._nodes: list[Node] = []
        chosen = (site for sites in layouts.sites.values() for site in sites if site.choice)
        self._changed = {layouts.member(operand.tensor).family for site in chosen for operand in site.operands}
        families = dict.fromkeys(layouts.moves.values())
        self._changed |= {family for family in families if len(_transposes(family)) > len(family.transposed)}
        self._forms: dict[tuple[Family, Ordering, Shape, Quantization | None], Tensor] = {}
        """Where the model has a tensor for a form, it is used: an output if there is one."""
        for tensor in (*graph.outputs, *layouts.members):
            family, ordering = layouts.member(tensor)
            self._forms.setdefault((family, ordering, tensor.shape, tensor.quantization), tensor)
        self._held: dict[Family, dict[Ordering, Tensor]] = {}
        self._made: set[Tensor] = set()
        self._constants: dict[tuple[Tensor, Form | tuple[Ordering, int]], Tensor] = {}

    def rewritten(self) -> Graph:
        if not self._changed:
            return self._graph
        for tensor in self._graph.inputs:
            self._hold(tensor, self._layouts.member(tensor).ordering, tensor)
        for node in self._graph.nodes:
            if node not in self._layouts.moves:
                self._add(node)
            elif self._layouts.moves[node] not in self._changed:
                self._nodes.append(node)
        for tensor in self._graph.outputs:
            if self._is_remade(tensor) and tensor not in self._made:
                self._make(tensor, self._layouts.member(tensor).ordering, tensor, None)
        return replace(self._graph, nodes=tuple(self._nodes))

    def _is_remade(self, tensor: Tensor) -> bool:
        return not tensor.is_constant and self._layouts.member(tensor).family in self._changed

    def _add(self, old: Node) -> None:
        """Adds an operator, after whatever makes its inputs."""
        node, wanted = old, dict[tuple[bool, int], tuple[Ordering, Form]]()
        for site in self._layouts.sites.get(old, ()):
            if site.choice:
                node = self._steered(node, site, site.choice)
                for operand, stored in zip(site.operands, self._layouts.stored[site], strict=True):
                    wanted[operand.is_output, operand.slot] = stored, site.form(operand, site.choice)
        inputs, outputs = list(node.inputs), list(node.outputs)
        for slot, tensor in enumerate(node.inputs):
            if tensor and tensor.is_constant and (False, slot) in wanted:
                inputs[slot] = self._reordered(tensor, wanted[False, slot][1])
            elif tensor and (False, slot) in wanted:
                stored, form = wanted[False, slot]
                inputs[slot] = self._read(tensor, stored, form.shape, old.index)
            elif tensor and self._is_remade(tensor):
                inputs[slot] = self._read(tensor, self._layouts.member(tensor).ordering, tensor.shape, old.index)
        for slot, tensor in enumerate(node.outputs):
            stored = unmoved(tensor.count)
            if (True, slot) in wanted:
                stored, form = wanted[True, slot]
                outputs[slot] = self._form(tensor, stored, form.shape)
            self._hold(tensor, stored, outputs[slot])
        is_same = (tuple(inputs), tuple(outputs)) == (node.inputs, node.outputs)
        self._nodes.append(node if is_same else replace(node, inputs=tuple(inputs), outputs=tuple(outputs)))

    def _steered(self, node: Node, site: Site, choice: Choice) -> Node:
        if not isinstance(site.freedom, Channels):
            return site.steered(choice) or node
        inputs = list(node.inputs)
        for slot, axis in site.freedom.weights.items():
            key = node.input(slot), (choice.shuffle, axis)
            if key not in self._constants:
                self._constants[key] = _shuffled(node.input(slot), choice.shuffle, axis)
            inputs[slot] = self._constants[key]
        return replace(node, inputs=tuple(inputs))

    def _reordered(self, constant: Tensor, form: Form) -> Tensor:
        if (constant, form) not in self._constants:
            data = np.ravel(np.asarray(constant.data))[orderings.sources(form.ordering)].reshape(form.shape)
            self._constants[constant, form] = replace(constant, shape=form.shape, data=data, signature=None, index=None)
        return self._constants[constant, form]

    def _form(self, member: Tensor, ordering: Ordering, shape: Shape) -> Tensor:
        key = self._layouts.member(member).family, ordering, shape, member.quantization
        return self._forms.setdefault(key, _like(member, shape))

    def _hold(self, member: Tensor, ordering: Ordering, tensor: Tensor) -> None:
        family = self._layouts.member(member).family
        self._held.setdefault(family, {}).setdefault(ordering, tensor)
        self._forms[family, ordering, tensor.shape, tensor.quantization] = tensor
        self._made.add(tensor)

    def _read(self, member: Tensor, ordering: Ordering, shape: Shape, reader: int | None) -> Tensor:
        tensor = self._form(member, ordering, shape)
        if tensor not in self._made:
            self._make(member, ordering, tensor, reader)
        return tensor

    def _make(self, member: Tensor, ordering: Ordering, target: Tensor, reader: int | None) -> None:
        family = self._layouts.member(member).family
        held = self._held[family]
        index = next((node.index for node in _transposes(family)), reader)
        given = ordering if ordering in held else min(held, key=lambda given: family.held_items(given, ordering))
        source, step = held[given], then(inverse(given), ordering)
        if step is None:  # every ordering is one step from the root's
            source, step = self._read(family.root, unmoved(member.count), family.root.shape, reader), ordering
        self._nodes += _moves(source, step, target, index)
        self._hold(member, ordering, target)


def _shuffled(weights: Tensor, shuffle: Ordering, axis: int) -> Tensor:
    sources, scaling = orderings.sources(shuffle), weights.quantization
    if scaling and len(scaling.scales) > 1 and axis == 0:
        order = tuple(sources.tolist())
        scaling = replace(
            scaling, scales=permuted(scaling.scales, order), zero_points=permuted(scaling.zero_points, order)
        )
    return replace(weights, data=np.take(np.asarray(weights.data), sources, axis), quantization=scaling, index=None)


def _moves(source: Tensor, step: Ordering, target: Tensor, index: int | None) -> list[Node]:
    """At most one transpose, with reshapes where it cannot have the shapes of both sides."""
    if step == unmoved(source.count):
        return [reshape_node(source, target, index)]
    order = orderings.as_order(step, source.shape)
    if order is not None and permuted(source.shape, order) == target.shape:
        return [transpose_node(source, order, target, index)]
    back = orderings.as_order(inverse(step), target.shape)
    turned = target if back else _like(target, tuple(loop.times for loop in step))
    back = back or orderings.nearest_order(inverse(step), turned.shape)
    cut = _like(source, permuted(turned.shape, back))
    nodes = [reshape_node(source, cut, index), transpose_node(cut, np.argsort(back).tolist(), turned, index)]
    return nodes if turned is target else [*nodes, reshape_node(turned, target, index)]
