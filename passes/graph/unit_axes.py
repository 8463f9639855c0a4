"""Puts each operator's axes of size 1 where its neighbours have them.

That moves no item, so the search for layouts cannot see it. But it spares reshapes, and an image in the shape that
convolutions give it is cut into the rows and bands that they use.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice, permutations

from passes.graph.layout_search import Choice, Family, Layouts, Operand, Site
from passes.graph.orderings import Ordering
from planner.ir.graph import Graph, Shape, Tensor
from planner.ops.freedoms import Axes

MAX_ORDERS_TRIED = 24


def place_unit_axes(graph: Graph, layouts: Layouts) -> None:
    """Shapes spread from the operators that have no choice. Each site takes the first that reaches it and suits it."""
    queue = deque[tuple[Family, Ordering, Shape]]((*layouts.member(t), t.shape) for t in _fixed(graph, layouts))
    spread: set[tuple[Family, Ordering, Shape]] = set()
    settled: set[Site] = set()
    while queue:
        family, ordering, shape = entry = queue.popleft()
        if entry in spread:
            continue
        spread.add(entry)
        for site, number in family.sites:
            is_open = site not in settled and layouts.stored[site][number] == ordering
            if is_open and _take_shape(layouts, site, site.operands[number], shape):
                settled.add(site)
                for operand, stored in zip(site.operands, layouts.stored[site], strict=True):
                    queue.append((layouts.member(operand.tensor).family, stored, site.shape(operand)))


def _fixed(graph: Graph, layouts: Layouts) -> Iterator[Tensor]:
    for node in graph.nodes:
        if node not in layouts.moves and not any(isinstance(s.freedom, Axes) for s in layouts.sites.get(node, ())):
            yield from (tensor for tensor in (*node.reads, *node.outputs) if not tensor.is_constant)
    yield from (*graph.inputs, *graph.outputs)


def _take_shape(layouts: Layouts, site: Site, operand: Operand, shape: Shape) -> bool:
    """Whether the operand has that shape now."""
    freedom = site.freedom
    if not isinstance(freedom, Axes) or not len(operand.tensor.shape) == len(shape) == freedom.rank:
        return False
    if site.shape(operand) == shape:
        return True
    order = site.choice.order if site.choice else tuple(range(freedom.rank))
    sizes = operand.tensor.shape
    if order is None or [sizes[axis] for axis in order if sizes[axis] > 1] != [size for size in shape if size > 1]:
        return False
    for placing in islice(permutations(axis for axis in order if sizes[axis] == 1), MAX_ORDERS_TRIED):
        units, others = iter(placing), (axis for axis in order if sizes[axis] > 1)
        choice = Choice(tuple(next(units if size == 1 else others) for size in shape))
        if layouts.stored_by(site, choice) == layouts.stored[site] and site.steered(choice):
            site.choice = choice
            return True
    return False
