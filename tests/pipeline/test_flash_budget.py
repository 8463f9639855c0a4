"""Flash as a budget, and constants that are stored once."""

import numpy as np
import pytest

import planner
from planner.cli import main
from planner.ir.errors import DoesNotFitError, InputError
from planner.pipeline import flash_budget
from tests.passes.schedule.test_loops import model, wavenet
from tests.support import Builder, assert_matches, check_plan

M4 = {"cpu": "cortex-m4"}


def unrolled(steps=12, size=64):
    """Each step has the same weights, and its own bias and scales."""
    b = Builder()
    x = b.input((1, size))
    weights = b.rng.integers(-127, 128, (size, size), np.int8)
    for _ in range(steps):
        x = b.dense(x, size, weights=weights)
    return b.build(x)


def blocks():
    b = Builder()
    x = b.input((1, 12, 12, 16))
    for _ in range(3):
        x = b.conv(b.depthwise(b.conv(x, 16, 3, activation="RELU"), 3), 16)
    return b.build(x)


@pytest.mark.parametrize("cpu", ["generic", "cortex-m0plus", "cortex-m4", "cortex-m55"])
def test_shared_weights_are_stored_once(cpu):
    short, long = (planner.plan(unrolled(steps), cpu=cpu).summary.flash["weights"] for steps in (4, 12))
    assert long - short <= 8 * 64 * 16


def test_shared_weights_give_the_same_bytes():
    assert_matches(unrolled(), board="cortex-m4", runs=1)


def test_spare_flash_buys_speed():
    frugal, ample = (planner.plan(unrolled(), flash=flash, **M4).summary for flash in (None, "1m"))
    halfway = planner.plan(unrolled(), flash=(frugal.flash_bytes + ample.flash_bytes) // 2, **M4).summary
    assert halfway.fits
    assert frugal.cycles > halfway.cycles > ample.cycles


def test_over_its_flash_a_plan_names_the_budget_that_fits(tmp_path, capsys):
    path = tmp_path / "blocks.tflite"
    path.write_bytes(blocks())
    assert main([str(path), "--cpu", "cortex-m4", "--flash", "4k", "-o", str(tmp_path / "out")]) == 1
    assert not (tmp_path / "out").exists()
    text = " ".join(capsys.readouterr().out.split())
    least = planner.plan(path, flash="4k", **M4)
    least_bytes = least.summary.flash_bytes
    assert f"--flash {least_bytes} is the smallest" in text
    assert "The largest: operator" in text
    with pytest.raises(DoesNotFitError, match="bytes of flash"):
        least.files()
    assert least_bytes < planner.plan(path, **M4).summary.flash_bytes
    plan = planner.plan(path, flash=least_bytes, **M4)
    assert plan.fits
    assert check_plan(plan, blocks(), board="cortex-m4", runs=1).flash_bytes <= least_bytes


def test_a_short_stream_takes_loops_where_flash_is_short():
    stream = model(wavenet, 150)
    ample = planner.plan(stream, flash="1m", effort=0.1, **M4)
    tight = planner.plan(stream, flash=ample.summary.flash_bytes - 700, effort=0.1, **M4)
    assert tight.fits
    assert tight.executables[0].program.loops
    assert not ample.executables[0].program.loops


def of_few_values():
    b = Builder()
    x = b.input((1, 128))
    for _ in range(3):
        x = b.dense(x, 128, weights=b.rng.choice(np.array([-90, -20, 30, 100], np.int8), (128, 128)))
    return b.build(x)


def test_only_as_many_layers_are_packed_as_the_budget_needs():
    def packed_layers(flash):
        plan = planner.plan(of_few_values(), flash=flash, **M4)
        assert plan.fits
        return sum(step.task.kernel == "unpack" for step in plan.executables[0].program.steps)

    plain_bytes = planner.plan(of_few_values(), **M4).summary.flash_bytes
    assert [packed_layers(plain_bytes - saved_bytes) for saved_bytes in (0, 4000, 28_000)] == [0, 1, 3]


def test_without_a_budget_the_file_sets_one_that_may_be_missed(monkeypatch):
    file, options = of_few_values(), {"arena": "16k", **M4}
    wanted_bytes = planner.plan(file, **options).summary.flash_bytes - 4000
    monkeypatch.setattr(flash_budget, "CODE_ALLOWANCE_BYTES", wanted_bytes - len(file))
    assert planner.plan(file, **options).summary.flash_bytes <= wanted_bytes
    monkeypatch.setattr(flash_budget, "CODE_ALLOWANCE_BYTES", -len(file))
    assert planner.plan(file, **options).fits


def test_tflite_micro_has_no_flash_budget():
    with pytest.raises(InputError, match="--flash needs"):
        planner.plan(blocks(), target="tflite", flash="1m")


def test_models_store_what_they_have_in_common_once(tmp_path):
    paths = [tmp_path / f"{name}.tflite" for name in ("few", "many")]
    for path, outputs in zip(paths, (3, 10), strict=True):
        b = Builder()
        path.write_bytes(b.build(b.dense(b.conv(b.input((1, 6, 6, 32)), 32, 3), outputs)))
    both = planner.plan(paths)
    alone = sum(each.flash["weights"] for each in both.summary.models)
    assert both.summary.flash["weights"] <= alone - 9 * 32 * 32
    assert [check.model for check in both.check()] == ["few", "many"]
