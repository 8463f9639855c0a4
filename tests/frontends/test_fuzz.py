"""Damaged input is refused with an InputError, or else planned into C that stays inside its arena."""

from contextlib import suppress
from random import Random

import numpy as np
import pytest

import planner
from planner.frontends import load_bytes
from tests.frontends.mutations import damage_bytes, damage_fields, damage_text
from tests.frontends.specimens import specimens
from tests.support import InvokeError, run_plan
from tests.support.project import EXAMPLES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SPECIMENS = specimens()
RECIPE = (EXAMPLES / "keyword.recipe").read_bytes()
RUNNABLE_BYTES = 100_000
PLANS_RUN = 2


def accepted(damage, data, name, seeds):
    """The plans of the damaged copies that are not refused. Any other exception fails the test."""
    plans = []
    for seed in range(seeds):
        random = Random(f"{name} {seed}")
        with suppress(planner.InputError):
            model = load_bytes(damage(data, random), name)
            plans.append(planner.plan(model, cpu=random.choice(("cortex-m4", "cortex-m55", "generic", "generic"))))
    assert 0 < len(plans) < seeds, "the damage should be neither always fatal nor always harmless"
    return plans


@pytest.mark.parametrize("name", SPECIMENS)
def test_damaged_fields(name):
    plans = accepted(damage_fields, SPECIMENS[name], name, 60)
    if name == "loop":  # A damaged loop may rightly never end.
        return
    whole = planner.plan(SPECIMENS[name])
    runnable = [
        plan for plan in plans if plan.summary.options.cpu.name == "generic" and plan.arena_bytes < RUNNABLE_BYTES
    ]
    changed_first = sorted(runnable, key=lambda plan: plan.arena_bytes == whole.arena_bytes)
    tried = changed_first[:PLANS_RUN]
    assert tried, "no damaged copy could be run, so nothing shows that its code stays inside the arena"
    for plan in tried:
        ports, rng = plan.to_json()["inputs"], np.random.default_rng(0)
        noise = [rng.integers(2 if port["dtype"] == "bool" else 256, size=port["size_bytes"]) for port in ports]
        with suppress(InvokeError):  # such as for an index outside its table
            run_plan(plan, [[values.astype(np.uint8) for values in noise]])


@pytest.mark.parametrize("name", ["conv", "softmax", "gather", "loop"])
def test_damaged_bytes(name):
    accepted(damage_bytes, SPECIMENS[name], name, 150)


def test_damaged_c_arrays():
    source = f"const char net[] = {{{', '.join(map(hex, SPECIMENS['softmax']))}}}; // the end"
    accepted(damage_text, source.encode(), "net.cc", 150)


def test_damaged_recipes():
    accepted(damage_text, RECIPE, "net.recipe", 40)
