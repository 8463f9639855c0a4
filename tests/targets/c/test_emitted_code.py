"""The emitted C as firmware sees it: its header, several models in one arena, and names that mean something in C."""

import subprocess

import numpy as np
import pytest

import planner
from planner.frontends import load_bytes
from targets.c_text import model_identifiers
from tests.support import Builder, assert_matches, random_inputs, run_tflm
from tests.support.toolchain import require


def convolution(seed=0, name=None):
    b = Builder(seed)
    b.conv(b.conv(b.input((1, 9, 7, 3), name=name), 8, 3), 2, 3, stride=2)
    return b.build()


def delay():
    """Gives the input of the invocation before."""
    b = Builder()
    x = b.input((1, 6), "int32", scale=None)
    handle = b.op("VAR_HANDLE", [], b.tensor((), "resource"), container="", shared_name="last")
    start = b.subgraph()
    first = start.op("VAR_HANDLE", [], start.tensor((), "resource"), container="", shared_name="last")
    start.op("ASSIGN_VARIABLE", [first, np.arange(6, dtype=np.int32)[None]], [])
    b.op("CALL_ONCE", [], [], init_subgraph_index=start.index)
    last = b.op("READ_VARIABLE", [handle], b.like(x))
    b.op("ASSIGN_VARIABLE", [handle, x], [])
    return b.build(last)


def run(folder, main, language="c", stdin=b""):
    driver = folder / f"main.{language}"
    driver.write_text(main)
    strict = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
    subprocess.run([require("gcc"), "-std=c99", *strict, "-c", *folder.glob("*.c")], cwd=folder, check=True)
    objects = [*folder.glob("*.o"), *([driver] if language != "c" else [])]
    subprocess.run([require("g++"), *strict, *objects, "-o", "main"], cwd=folder, check=True)
    return subprocess.run([folder / "main"], input=stdin, capture_output=True, check=True).stdout


def test_the_header_describes_the_ports_to_cpp(tmp_path):
    model = convolution()
    plan = planner.plan(model)
    plan.write(tmp_path, "net")
    source = plan.summary.inputs[0]
    main = r"""
        #include <cstdio>
        #include "net.h"
        alignas(NET_ARENA_ALIGNMENT) static uint8_t arena[NET_ARENA_SIZE];
        int main() {
          int shape[NET_OUTPUT_0_RANK] = NET_OUTPUT_0_SHAPE;
          int8_t *input = net_input_0(arena);
          net_init(arena);
          std::printf("%d %d %d %d %.9g %d", NET_ARENA_SIZE, int((uint8_t *)input - arena), shape[1],
                      NET_INPUT_0_ZERO_POINT, NET_INPUT_0_SCALE, net_invoke(arena));
        }"""
    expected = f"{plan.arena_bytes} {source.offset} 5 {source.tensor.zero_point} {source.tensor.scale:.9g} 0"
    assert run(tmp_path, main, "cpp").decode() == expected


def test_two_models_one_stateful_alternate_in_one_arena(tmp_path):
    models = {"eye": convolution(), "echo": delay()}
    solo = {name: planner.plan(model) for name, model in models.items()}
    plan = planner.plan([load_bytes(model, name) for name, model in models.items()])
    assert 0 <= plan.arena_bytes - solo["eye"].arena_bytes - 24 < 4
    plan.write(tmp_path, "net")
    assert len(list(tmp_path.glob("*runtime.c"))) == 1
    inputs = {name: random_inputs(model, 3) for name, model in models.items()}
    expected = {name: run_tflm(model, inputs[name]) for name, model in models.items()}
    main = r"""
        #include <stdio.h>
        #include "net.h"
        static uint32_t words[NET_ARENA_SIZE / 4 + 1];
        #define TURN(name, NAME) \
          if (fread(name##_input_0(arena), NAME##_INPUT_0_SIZE, 1, stdin) != 1 || name##_invoke(arena)) return 1; \
          fwrite(name##_output_0(arena), NAME##_OUTPUT_0_SIZE, 1, stdout);
        int main(void) {
          uint8_t *arena = (uint8_t *)words;
          net_init(arena);
          for (int turn = 0; turn < 3; turn++) { TURN(net_eye, NET_EYE) TURN(net_echo, NET_ECHO) }
          return 0;
        }"""

    def in_turns(values):
        return b"".join(np.asarray(values[name][turn][0]).tobytes() for turn in range(3) for name in models)

    assert run(tmp_path, main, stdin=in_turns(inputs)) == in_turns(expected)


def test_models_that_were_planned_apart_link_together(tmp_path):
    for seed, name in enumerate(("first", "second")):
        planner.plan(convolution(seed)).write(tmp_path, name)
    main = """
        #include "first.h"
        #include "second.h"
        static uint32_t words[FIRST_ARENA_SIZE + SECOND_ARENA_SIZE];
        int main(void) { return first_invoke((uint8_t *)words) || second_invoke((uint8_t *)words); }"""
    assert run(tmp_path, main) == b""


def test_a_failing_row_stops_the_inference(tmp_path):
    planner.plan(convolution(), feed_rows=True).write(tmp_path, "net")
    main = r"""
        #include <stdio.h>
        #include "net.h"
        static uint32_t words[NET_ARENA_SIZE];
        static int read_row(void *context, size_t row, void *destination) {
          (void)destination;
          ++*(int *)context;
          return row == 4 ? 77 : 0;
        }
        int main(void) {
          int calls = 0, status = net_invoke_rows((uint8_t *)words, read_row, &calls);
          return !printf("%d %d %d %d", status, calls, NET_INPUT_0_ROWS, NET_INPUT_0_ROW_SIZE);
        }"""
    assert run(tmp_path, main) == b"77 5 9 21"


def test_a_tensor_name_stays_text():
    assert_matches(convolution(name='*/ #error "x" ??/\n\\\x1b/* é'))


def test_a_model_of_views_and_constants_has_contiguous_outputs():
    b = Builder()
    x = b.input((2, 6))
    constant = b.constant(np.arange(5, dtype=np.int16))
    plan = assert_matches(b.build(b.reshape(x, (3, 4)), constant, x), lambda x: [x, np.arange(5, dtype=np.int16), x])
    assert plan.arena_bytes == 22


@pytest.mark.parametrize(("stem", "name"), [("my model-v2", "my_model_v2"), ("3d", "model_3d"), ("math", "model_math")])
def test_the_default_name_comes_from_the_file(stem, name):
    assert f"{name}.h" in planner.plan(load_bytes(convolution(), f"{stem}.tflite")).files()


def test_models_get_names_apart_from_each_other_and_from_the_runtime():
    names = model_identifiers(["rt", "RT", "rt_wake", "rt-wake", "rtos", "wake", "Wake"])
    assert names == ["model_rt", "model_RT_2", "model_rt_wake", "model_rt_wake_2", "rtos", "wake", "Wake_2"]
