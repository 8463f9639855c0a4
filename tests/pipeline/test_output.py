"""Writing files: all or none, nothing of the user's lost, nothing stale, nothing touched without need."""

import os

import pytest

import planner
from tests.support import Builder


def model(depthwise=False):
    b = Builder()
    x = b.conv(b.input((1, 5, 5, 2)), 4, 3)
    return b.build(b.depthwise(x) if depthwise else x)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_unchanged_files_keep_their_timestamps(tmp_path):
    for path in planner.plan(model()).write(tmp_path):
        os.utime(path, (1, 1))
    assert {path.stat().st_mtime for path in planner.plan(model()).write(tmp_path)} == {1}


def test_stale_runtime_files_go_and_other_files_stay(tmp_path):
    before = planner.plan(model(depthwise=True)).write(tmp_path, "net")
    others = [*planner.plan(model(depthwise=True)).write(tmp_path, "other"), tmp_path / "net_rt_mine.c"]
    others[-1].write_text("int mine;")
    after = planner.plan(model()).write(tmp_path, "net")
    assert len(after) < len(before)
    assert set(tmp_path.iterdir()) == {*after, *others}


def test_a_file_of_the_user_is_never_replaced(tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    before = contents(tmp_path)
    with pytest.raises(planner.InputError, match=r"main\.c' exists and was not generated"):
        planner.plan(model()).write(tmp_path, "main")
    assert contents(tmp_path) == before


def test_a_failure_leaves_nothing_behind(tmp_path):
    (tmp_path / "file").write_text("in the way")
    with pytest.raises(planner.InputError, match="cannot write"):
        planner.plan(model()).write(tmp_path / "new" / "out", report=tmp_path / "file" / "page.html")
    assert contents(tmp_path) == {"file": b"in the way"}


def test_a_plan_over_its_budget_gives_no_files(tmp_path):
    with pytest.raises(planner.DoesNotFitError, match="the budget is 10"):
        planner.plan(model(), arena=10).write(tmp_path / "out")
    assert not contents(tmp_path)


@pytest.mark.parametrize("name", ["../net", "my-net", "", "9net", "stdint"])
def test_a_name_that_c_cannot_use_is_refused(name):
    with pytest.raises(planner.InputError, match="cannot name C symbols"):
        planner.plan(model()).files(name)


def test_the_source_of_a_model_that_left_the_set_goes_too(tmp_path):
    planner.plan(model()).write(tmp_path, "net_other")
    others = set(tmp_path.iterdir())
    planner.plan([model(), model(depthwise=True)]).write(tmp_path, "net")
    after = planner.plan(model()).write(tmp_path, "net")
    assert set(tmp_path.iterdir()) == {*after, *others}


def test_the_error_names_the_place_that_cannot_be_written(tmp_path):
    (tmp_path / "file").write_text("in the way")
    with pytest.raises(planner.InputError, match=r"file/out/model\.h': a file stands where its folder should be"):
        planner.plan(model()).write(tmp_path / "file" / "out")


@pytest.mark.parametrize("target", ["c", "python", "tflite"])
@pytest.mark.parametrize("other", ["net_rt", "net_rt_v2"])
def test_a_plan_whose_name_looks_like_the_runtime_of_another_stays(tmp_path, other, target):
    others = planner.plan(model(), target=target).write(tmp_path, other)
    planner.plan(model(depthwise=True)).write(tmp_path, "net")
    after = planner.plan(model()).write(tmp_path, "net")
    assert set(tmp_path.iterdir()) == {*after, *others}


def test_the_images_of_models_that_left_the_set_go_too(tmp_path):
    others = planner.plan(model(), target="python").write(tmp_path, "net_other")
    planner.plan([model(), model(depthwise=True)], target="python").write(tmp_path, "net")
    after = planner.plan(model(), target="python").write(tmp_path, "net")
    assert set(tmp_path.iterdir()) == {*after, *others}
