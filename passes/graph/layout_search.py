"""Chooses the order in which each operator takes the items of its operands, so that few bytes are left to transpose.

Tensors that transposes and reshapes make of one another are a *family*: the same items in several orderings. A family
costs a transpose for each ordering that is read and is not the one written. A *site* is an operator that is free to
change the ordering of some operands together.

From each family that costs anything, a *wave* carries one of its orderings from site to site, the best step first. It
goes on through steps that lose, and then keeps its best beginning. No site is offered a choice twice in a round, so the
search is linear in the size of the graph, and its result never costs more than the model did.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from passes.graph import orderings
from passes.graph.orderings import Ordering, inverse, then, unmoved
from planner.ir.graph import Graph, Node, Shape, Tensor
from planner.ops import definitions
from planner.ops.families import RESHAPES
from planner.ops.freedoms import Axes, Channels, Freedom, Order, permuted
from planner.ops.movement.slices import transpose_order

MAX_ROUNDS = 4
HOLDING_COST = 8
"""Of each byte that a transpose must hold at once, where moving it costs 1."""
PORT_HOLDING_COST = 4
"""Less, since a port is whole anyway."""


@dataclass(eq=False)
class Family:
    """Its orderings count the items of `root`, from which the other members are made."""

    root: Tensor
    written: Ordering
    read: Counter[Ordering] = field(default_factory=Counter)
    moves: list[Node] = field(default_factory=list)
    sites: list[tuple[Site, int]] = field(default_factory=list)
    """Each with the number of its operand that is a member."""
    is_port: bool = False

    @property
    def transposed(self) -> list[Ordering]:
        """Those that are read, and not written."""
        return [ordering for ordering, readers in self.read.items() if readers and ordering != self.written]

    @property
    def cost(self) -> int:
        holding = PORT_HOLDING_COST if self.is_port else HOLDING_COST
        items = (self.root.count + holding * self.held_items(self.written, wanted) for wanted in self.transposed)
        return sum(items) * self.root.dtype.item_bytes

    def held_items(self, given: Ordering, wanted: Ordering) -> int:
        """How many a transpose from one ordering to another holds at once. It may take two."""
        step = then(inverse(given), wanted)
        return 2 * self.root.count if step is None else orderings.stirred_items(step)


class Member(NamedTuple):
    family: Family
    ordering: Ordering


class Operand(NamedTuple):
    tensor: Tensor
    slot: int
    is_output: bool


class Choice(NamedTuple):
    """It has an order of the operator's axes, or else a shuffle of its items or channels."""

    order: Order | None = None
    shuffle: Ordering = ()


class Form(NamedTuple):
    """How an operand is stored: its own items in an ordering, under a shape."""

    ordering: Ordering
    shape: Shape


class Site:
    def __init__(self, node: Node, freedom: Freedom) -> None:
        self.node, self.freedom = node, freedom
        slots, has_outputs = _concerned(freedom)
        self.operands = [Operand(node.input(slot), slot, False) for slot in slots]
        self.operands += [Operand(tensor, slot, True) for slot, tensor in enumerate(node.outputs) if has_outputs]
        self.choice: Choice | None = None
        """None while it is as the model has it."""

    def form(self, operand: Operand, choice: Choice) -> Form:
        tensor, freedom = operand.tensor, self.freedom
        if isinstance(freedom, Channels):
            return Form(orderings.in_each_run(choice.shuffle, freedom.count, tensor.count), tensor.shape)
        if choice.order is None:
            return Form(choice.shuffle, tensor.shape)
        axes, shape = _axes_of(operand, freedom)
        order = tuple(axes.index(axis) for axis in choice.order if axis in axes)
        return Form(orderings.transposing(shape, order), permuted(shape, order))

    def shape(self, operand: Operand) -> Shape:
        return self.form(operand, self.choice).shape if self.choice else operand.tensor.shape

    def choice_for(self, operand: Operand, ordering: Ordering) -> Choice | None:
        """The one that comes nearest to giving an operand that ordering."""
        freedom = self.freedom
        if isinstance(freedom, Channels):
            shuffle = orderings.within_runs(ordering, freedom.count)
            return None if shuffle is None else Choice(shuffle=shuffle)
        axes, shape = _axes_of(operand, freedom)
        if freedom.is_pointwise and orderings.as_order(ordering, shape) is None:
            return Choice(shuffle=ordering)
        # The axes that the operand lacks take their places as those of size 1 do.
        sizes = dict(zip(axes, shape, strict=True))
        return Choice(orderings.nearest_order(ordering, tuple(sizes.get(axis, 1) for axis in range(freedom.rank))))

    def steered(self, choice: Choice) -> Node | None:
        """The node for a choice, still on its old operands. None if it cannot work so."""
        if isinstance(self.freedom, Axes) and choice.order is not None:
            return self.freedom.steer(choice.order)
        return self.node


def _concerned(freedom: Freedom) -> tuple[Iterable[int], bool]:
    """The slots of the inputs that it concerns, and whether it concerns the outputs."""
    if isinstance(freedom, Axes):
        return freedom.inputs, True
    return () if freedom.of_output else (0,), freedom.of_output


def _axes_of(operand: Operand, freedom: Axes) -> tuple[Order, Shape]:
    axes = freedom.outputs if operand.is_output else freedom.inputs[operand.slot]
    return axes, (1,) * (len(axes) - len(operand.tensor.shape)) + operand.tensor.shape


def _is_plain(tensor: Tensor) -> bool:
    """Whether its items may change places: it is no state, and has one scale for all."""
    has_one_scale = tensor.quantization is None or len(tensor.quantization.scales) == 1
    return has_one_scale and tensor.count > 0 and not tensor.is_variable


class Layouts:
    """A graph's families and sites. `ports` are further sites, whose nodes stand for the caller."""

    def __init__(self, graph: Graph, ports: Iterable[Site] = ()) -> None:
        self.members: dict[Tensor, Member] = {}
        self.moves: dict[Node, Family] = {}
        self.sites: dict[Node, list[Site]] = {}
        self.stored: dict[Site, list[Ordering]] = {}
        """For each operand of a site, its ordering of its family's items."""
        for node in graph.nodes:
            if not self._join(node):
                self._count_reads(node.reads)
                self._add_sites(_sites(node))
        self._count_reads(dict.fromkeys(graph.outputs))
        self._add_sites(ports)
        for tensor in (*graph.inputs, *graph.outputs):
            self.member(tensor).family.is_port = True
        self._offered: set[tuple[Site, Choice]] = set()

    def member(self, tensor: Tensor) -> Member:
        if tensor not in self.members:
            self.members[tensor] = Member(Family(tensor, unmoved(tensor.count)), unmoved(tensor.count))
        return self.members[tensor]

    def _join(self, node: Node) -> bool:
        """Makes the result of a transpose or reshape a member of its input's family, if it can."""
        if node.op not in (*RESHAPES, "TRANSPOSE"):
            return False
        source, result = node.input(0), node.output
        if source.is_constant or source.dtype != result.dtype or not (_is_plain(source) and _is_plain(result)):
            return False
        family, ordering = self.member(source)
        if node.op == "TRANSPOSE":
            moved = then(ordering, orderings.transposing(source.shape, transpose_order(node)))
            if moved is None:
                return False
            ordering = moved
        self.members[result], self.moves[node] = Member(family, ordering), family
        family.moves.append(node)
        return True

    def _count_reads(self, tensors: Iterable[Tensor]) -> None:
        for family, ordering in (self.member(tensor) for tensor in tensors if not tensor.is_constant):
            family.read[ordering] += 1

    def _add_sites(self, sites: Iterable[Site]) -> None:
        for site in sites:
            self.sites.setdefault(site.node, []).append(site)
            members = [self.member(operand.tensor) for operand in site.operands]
            self.stored[site] = [member.ordering for member in members]
            for number, member in enumerate(members):
                if not member.family.root.is_constant:
                    member.family.sites.append((site, number))

    def search(self) -> None:
        families = list(dict.fromkeys(member.family for member in self.members.values()))
        for _ in range(MAX_ROUNDS):
            self._offered.clear()
            gain = 0
            for family in sorted((family for family in families if family.cost), key=lambda family: -family.cost):
                for ordering in (family.written, *family.transposed):
                    gain += self._wave(family, ordering) if family.cost else 0
            if not gain:
                return

    def _wave(self, start: Family, ordering: Ordering) -> int:
        """It returns the cost that it saved."""
        queue: list[tuple[int, int, Site, Choice, list[Ordering]]] = []
        reached: set[Family] = set()
        arrivals = count()

        def reach(family: Family, ordering: Ordering) -> None:
            reached.add(family)
            for site, choice, stored in self._offers(family, ordering):
                before = self.stored[site]
                loss = self._store(site, stored)
                self._store(site, before)
                heapq.heappush(queue, (loss, next(arrivals), site, choice, stored))

        reach(start, ordering)
        undo: dict[Site, tuple[Choice | None, list[Ordering]]] = {}
        loss = least_loss = kept = 0
        while queue:
            _, _, site, choice, stored = heapq.heappop(queue)
            if site in undo:
                continue
            undo[site] = site.choice, self.stored[site]
            site.choice = choice
            loss += self._store(site, stored)
            if loss < least_loss:
                least_loss, kept = loss, len(undo)
            for operand, own in zip(site.operands, stored, strict=True):
                if (family := self.members[operand.tensor].family) not in reached:
                    reach(family, own)
        for site, (old_choice, stored) in list(undo.items())[kept:]:
            site.choice = old_choice
            self._store(site, stored)
        return -least_loss

    def _offers(self, family: Family, ordering: Ordering) -> Iterator[tuple[Site, Choice, list[Ordering]]]:
        """The new choices that bring the family's sites nearer to an ordering, with that of each operand."""
        for site, number in family.sites:
            operand = site.operands[number]
            if self.stored[site][number] == ordering:
                continue
            own = then(inverse(self.members[operand.tensor].ordering), ordering)
            choice = None if own is None else site.choice_for(operand, own)
            if choice is None or (site, choice) in self._offered:
                continue
            self._offered.add((site, choice))
            stored = self.stored_by(site, choice)
            if stored and stored != self.stored[site] and site.steered(choice):
                yield site, choice, stored

    def _store(self, site: Site, stored: list[Ordering]) -> int:
        """Gives a site's operands those orderings, and returns what that adds to the cost."""
        loss = 0
        for operand, old, new in zip(site.operands, self.stored[site], stored, strict=True):
            family = self.members[operand.tensor].family
            if old != new and not operand.tensor.is_constant:
                loss -= family.cost
                if operand.is_output:
                    family.written = new
                else:
                    family.read[old] -= 1
                    family.read[new] += 1
                loss += family.cost
        self.stored[site] = stored
        return loss

    def stored_by(self, site: Site, choice: Choice) -> list[Ordering] | None:
        """What a choice makes of `stored`. None if some operand would be no ordering of its family's items."""
        forms = [then(self.members[each.tensor].ordering, site.form(each, choice).ordering) for each in site.operands]
        return None if None in forms else [form for form in forms if form is not None]


def _sites(node: Node) -> Iterator[Site]:
    op = definitions().get(node.op)
    if op and op.freedoms and not any(tensor.is_variable for tensor in node.reads):
        for site in (Site(node, freedom) for freedom in op.freedoms(node)):
            if all(_is_plain(operand.tensor) for operand in site.operands):
                yield site
