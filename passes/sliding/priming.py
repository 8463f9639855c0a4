"""Finds the steps that a reset must run to fill the history: those that lead to a ring.

They are all sliding layers, so they neither fail nor call the user's functions.
"""

import networkx as nx

from planner.ir.program import Program


def priming_steps(program: Program) -> frozenset[int]:
    flow: nx.DiGraph[object] = nx.DiGraph()
    flow.add_node(program)  # it stands for the rings
    flow.add_edges_from((view.source, view.target) for view in program.views)
    for number, step in enumerate(program.steps):
        flow.add_edges_from((access.tensor, number) for access in step.task.reads)
        flow.add_edges_from((number, program if access.splice else access.tensor) for access in step.task.writes)
    return frozenset(item for item in nx.ancestors(flow, program) if isinstance(item, int))
