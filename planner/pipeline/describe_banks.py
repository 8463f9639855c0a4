"""Adds to a summary what named arenas change: their sizes and traffic, where the ports are, and the waits."""

from dataclasses import replace

from passes.schedule.accesses import accesses_of
from planner.ir.graph import Tensor
from planner.ir.program import Executable, Port
from planner.pipeline.banks import Banked
from planner.report.summary import ArenaUse, Summary


def in_arenas(summary: Summary, banked: Banked, model: int, executable: Executable) -> Summary:
    """`summary` is that model's own, of its placement with the arenas end to end."""
    arenas, banks, spreading = banked.arenas, banked.options.banks, banked.spreadings[model]
    state = {port.tensor: port.offset for port in executable.state}
    accesses, steps = [0.0] * len(banks), []
    for use, step in zip(summary.steps, executable.program.steps, strict=True):
        waits = 0.0
        for place, count in accesses_of(step, banked.options.cpu):
            number, _ = arenas.locate(state[place] if isinstance(place, Tensor) else place)
            accesses[number] += count
            waits += count * banks[number].wait_cycles
        steps.append(replace(use, cycles=(use.cycles or 0) + round(waits)))

    def shown(address: int) -> int:
        number, offset = arenas.locate(address)
        return banked.shown_starts[number] + offset

    def moved(ports: tuple[Port, ...]) -> tuple[Port, ...]:
        return tuple(Port(port.tensor, shown(port.offset)) for port in ports)

    uses = (
        ArenaUse(
            bank.name, bank.budget_bytes or arena.size_bytes, arena.size_bytes, start, bank.wait_cycles, round(count)
        )
        for bank, arena, start, count in zip(banks, arenas.each, banked.shown_starts, accesses, strict=True)
    )
    composition = dict(summary.composition)
    composition["gaps"] = sum(spreading.heights) - composition["activations"] - composition["scratch"]
    return replace(
        summary,
        arenas=tuple(uses),
        arena_bytes=sum(composition.values()),
        min_arena_bytes=sum(composition.values()),
        composition=composition,
        inputs=moved(summary.inputs),
        outputs=moved(summary.outputs),
        tensors=tuple(
            replace(use, offset=shown(state[use.tensor])) if use.tensor in state else use for use in summary.tensors
        ),
        steps=tuple(steps),
        cycles=sum(step.cycles or 0 for step in steps),
    )
