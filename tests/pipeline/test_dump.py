"""`--dump` writes the value after each pass, with the rest of the output or not at all."""

from pathlib import Path

import pytest

import planner
from planner.pipeline.native import GRAPH_PASSES
from tests.support import Builder
from tests.support.stateful import repeat

SCHEDULING = ["stages", "lower", "fuse_tables", "share", "flow", "schedule", "lifetimes"]
NATIVE = ["read", *(rewrite.__name__ for rewrite in GRAPH_PASSES), *SCHEDULING, "problem", "placement", "program"]
TFLITE = [
    "read",
    "simplify",
    "corrected",
    "runnable",
    "with_layouts",
    "lean",
    "small_weights",
    "order",
    "tile",
    "problem",
    "placement",
]


def padded():
    b = Builder()
    x = b.input((1, 6, 6, 4), name="in\x1b[2J\nput")
    return b.build(b.conv(b.op("PAD", [x, [[0, 0], [1, 1], [1, 1], [0, 0]]], (1, 8, 8, 4)), 4, 3, padding="VALID"))


@pytest.fixture
def model(in_empty_folder):
    Path("net.tflite").write_bytes(padded())
    return "net.tflite"


def dumped():
    return {path.name.split(".")[2]: path.read_text() for path in sorted(Path("passes").glob("net.*.*.txt"))}


def test_neighbours_show_what_a_pass_did(run, model):
    assert run(model, "--dump", "passes")[0] == 0
    texts = dumped()
    assert list(texts) == NATIVE
    assert "PAD(" in texts["simplify"] and "PAD(" not in texts["fold_padding"]
    assert texts["program"].endswith(f"work {planner.plan(model).arena_bytes} bytes\n")
    assert not any("\x1b" in text or "\nput" in text or " at 0x" in text for text in texts.values())


def test_another_target_replaces_the_earlier_dump_and_nothing_else(run, model):
    run(model, "--dump", "passes")
    mine = Path("passes/net.99.notes.txt")
    mine.write_text("mine")
    assert run(model, "--target", "tflite", "--dump", "passes")[0] == 0
    assert list(dumped()) == [*TFLITE, "notes"]
    assert "CONV_2D(" in dumped()["tile"]


def test_a_plan_that_does_not_fit_is_dumped(run, model):
    assert run(model, "--arena", "16", "--dump", "passes", "-o", "out")[0] == 1
    assert list(dumped()) == NATIVE and not Path("out").exists()


def test_a_file_in_the_way_stops_all_output(run, model):
    Path("passes").mkdir()
    Path("passes/net.05.simplify.txt").write_text("mine")
    status, _, errors = run(model, "--dump", "passes", "-o", "out")
    assert status == 2 and "net.05.simplify.txt" in errors
    assert dumped() == {"simplify": "mine"} and not Path("out").exists()


def test_a_buffer_list_has_a_problem_and_a_placement(run):
    Path("net.csv").write_text("id,lower,upper,size\na,0,2,8\n")
    assert run("net.csv", "--dump", "passes")[0] == 0
    assert list(dumped()) == ["problem", "placement"]
    assert "[0:8]@0-2" in dumped()["problem"]


def test_models_follow_each_other_with_their_subgraphs_and_the_text_is_stable():
    b = Builder()
    loop = b.build(*repeat(b, 2, [b.input((3,), "float32")], lambda g, x: [g.op("MUL", [x, x])]))
    files = planner.plan([loop, padded()]).dump()
    assert [name.split(".")[2] for name in files] == NATIVE * 2
    assert b"MUL(" in files["models.00.read.txt"] and b"program 2" in files[f"models.{len(NATIVE) - 1}.program.txt"]
    assert files == planner.plan([loop, padded()]).dump()
