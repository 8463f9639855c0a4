"""The Python API gives what the command does, with exceptions in place of exits."""

import json
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

import planner
from tests.support.project import ROOT
from tests.support.samples import chain, cnn, saved


def test_every_kind_of_source_gives_the_command_s_plan(run):
    path = saved("model.tflite", chain(3))
    text, data = run(path, "--arena", "1k")[1], json.loads(run(path, "--arena", "1k", "--json")[1])
    for source in (path, Path(path), [path], chain(3), bytearray(chain(3)), planner.load(path)):
        plan = planner.plan(source, arena=1024)
        assert (plan.to_text() + "\n", json.loads(json.dumps(plan.to_json()))) == (text, data)
    assert repr(plan).startswith("<Plan: model fits: ")


@pytest.mark.parametrize("shapes", ["1x6x5x4", ["t0=1x6x5x4"], {"t0": [1, 6, 5, 4]}, [(None, (1, 6, 5, 4))]])
def test_input_shapes_take_the_usual_forms(shapes):
    assert planner.plan(chain(1), input_shapes=shapes).summary.outputs[0].tensor.shape == (1, 6, 5, 4)


@pytest.mark.parametrize(
    "options", [{"arena": -1}, {"target": "rust"}, {"input_shapes": {"t0": (1, 0, 4, 4)}}, {"kernels": "cmsis-nn"}]
)
def test_bad_options_raise_and_print_nothing(options, capsys):
    with pytest.raises(planner.InputError):
        planner.plan(chain(1), **options)
    assert capsys.readouterr() == ("", "")


def test_each_point_of_the_curve_is_what_its_budget_gives():
    curve = planner.plan(cnn(), cpu="cortex-m4", effort=0.05).curve()
    assert len(curve) > 1
    assert all(a.arena_bytes < b.arena_bytes and a.cost > b.cost for a, b in pairwise(curve))
    for point in curve:
        summary = planner.plan(cnn(), cpu="cortex-m4", effort=0.05, arena=point.budget_bytes).summary
        assert (summary.arena_bytes, summary.cycles) == (point.arena_bytes, point.cost)


def test_the_public_names_are_all_there():
    assert set(planner.__all__) <= set(dir(planner))
    manual = (ROOT / "docs/api.md").read_text()
    assert all(f"`{getattr(planner, name).__name__}" in manual for name in planner.__all__)


@pytest.mark.parametrize("package", ["planner", "passes", "targets"])
def test_each_package_imports_first(package):
    script = f"""import importlib, pkgutil, {package}
for module in pkgutil.walk_packages({package}.__path__, "{package}."): importlib.import_module(module.name)"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_the_example_in_the_manual_runs(in_empty_folder, capsys):
    saved("model.tflite", chain(2))
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S)[1], {})
    assert "TFLite Micro" in capsys.readouterr().out
    assert Path("out/net.h").exists()
    assert Path("map.html").exists()
