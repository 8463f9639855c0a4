"""TABLE, which is arenaplan's own: any function of one int8 value, given by its result for each byte."""

import numpy as np

from planner.ir.graph import DType, Node
from planner.ops.elementwise.formula import Formula, elementwise


def _table(node: Node) -> Formula:
    results = np.array(node.options["table"], np.int8)
    return Formula(lambda values: results[values.view(np.uint8)])


OPS = (elementwise("TABLE", 1, _table, (DType.INT8,)),)
