"""Costs are counts that add up, and every processor prices all that its kernels count."""

from dataclasses import replace
from functools import cache

import pytest

import planner
from benchmarks.price_cases import FAMILIES
from benchmarks.price_cases.bench import counted, lowered
from benchmarks.timing.cores import CORES
from benchmarks.timing.tracing import builds
from passes.memory.views import variants
from planner.ir.cost import RUNNER_CALL, Cost, Counts, Tiles, counts
from planner.machine.catalogue import PROCESSORS
from planner.machine.pricing import prices
from planner.machine.processor import Memory
from planner.machine.traffic import traffic
from planner.options import Thrift
from tests.support import Builder, stateful
from tests.support.mixed_graphs import mixed_graph
from tests.support.random_graphs import random_graph


@pytest.mark.parametrize(("units", "band"), [(1, 1), (7, 1), (7, 3), (8, 4), (3, 5)])
def test_the_work_in_bands_is_that_of_each_call(units, band):
    tiles = Tiles(3, 4, counts("loop", tiles=1), counts("loop", singles=1), counts("loop", begun=1))
    cost = Cost(counts("loop", calls=1), counts("loop", elements=5), (tiles,))
    calls = [cost.counts(min(band, units - first)) + RUNNER_CALL for first in range(0, units, band)]
    assert cost.in_bands(units, band) == sum(calls, Counts())


@cache
def corpus():
    """The cases of the fit, and models that it has not seen."""
    cases = [(family.model(seed), family.thrift) for family in FAMILIES.values() for seed in (0, 100)]
    return [*cases, *((make(seed), Thrift.NONE) for make in (random_graph, mixed_graph) for seed in range(12))]


@pytest.mark.parametrize("cpus", [*builds(list(CORES)), [PROCESSORS["host"]]], ids=lambda cpus: cpus[0].name)
def test_every_count_has_a_price(cpus):
    tasks = (task for model, thrift in corpus() for task in lowered(model, cpus[0], thrift=thrift).tasks)
    names = {name for task in tasks for variant in variants(task) for name in counted(variant)}
    for cpu in cpus:
        unpriced = sorted(names - prices(cpu.priced_as or cpu.name).keys())
        assert unpriced == [], f"for {cpu}, add cases to benchmarks/price_cases and run python -m benchmarks.prices"


def test_every_processor_has_timing_rules():
    assert {cpu.priced_as or cpu.name for cpu in PROCESSORS.values()} == set(CORES)


def dense_step():
    b = Builder()
    b.dense(b.input((1, 512)), 64)
    [step] = planner.plan(b.build(), cpu="cortex-m4", arena="1m").executables[0].program.steps
    return step


def test_a_slower_flash_costs_its_waits_for_each_line_of_weights():
    work, cpu = dense_step().work, PROCESSORS["cortex-m4"]
    instant, slow = (replace(cpu, flash=Memory(waits, line_bytes=32)) for waits in (0, 50))
    assert slow.price(work) - instant.price(work) == pytest.approx(50 * 512 * 64 / 32, 0.2)


def test_traffic_is_told_by_operand():
    b = Builder()
    b.add(b.input((1, 8, 8, 16), "float32"), b.input((1, 8, 8, 16), "float32"))
    [step] = planner.plan(b.build(), cpu="cortex-m4").executables[0].program.steps
    accesses = traffic(step.task, step.band, PROCESSORS["cortex-m4"])
    assert (accesses.operands, accesses.scratch) == (pytest.approx([8 * 8 * 16] * 3, 0.05), 0)


@pytest.mark.parametrize("turns", [0, 1, 7, 5000])
def test_a_counted_loop_is_estimated_with_its_turns(turns):
    def cycles(turns):
        b = Builder()
        [y] = stateful.repeat(b, turns, [b.input((1, 256))], lambda g, x: [g.dense(x, 256)])
        return planner.plan(b.build(y)).summary.cycles

    one = cycles(2) - cycles(1)
    assert one > 256 * 256
    assert cycles(turns) == pytest.approx(turns * one, rel=0.01, abs=0.05 * one)
