"""Costs are counts that add up, and every processor prices all that its kernels count."""

import pytest

import planner
from planner.ir.cost import RUNNER_CALL, Cost, Counts, Tiles, counts
from planner.machine.catalogue import PROCESSORS
from tests.support.element_cases import element_models


@pytest.mark.parametrize(("units", "band"), [(1, 1), (7, 1), (7, 3), (8, 4), (3, 5)])
def test_the_work_in_bands_is_that_of_each_call(units, band):
    tiles = Tiles(3, 4, counts("loop", tiles=1), counts("loop", singles=1), counts("loop", begun=1))
    cost = Cost(counts("loop", calls=1), counts("loop", elements=5), (tiles,))
    calls = [cost.counts(min(band, units - first)) + RUNNER_CALL for first in range(0, units, band)]
    assert cost.in_bands(units, band) == sum(calls, Counts())


@pytest.mark.parametrize("cpu", PROCESSORS.values(), ids=str)
def test_a_programs_estimate_is_the_price_of_its_work(cpu):
    for model in element_models(0):
        program = planner.plan(model, cpu=cpu.name, arena="3m").executables[0].program
        assert cpu.price(program.work) == pytest.approx(program.instructions, abs=len(program.steps) / 2)
