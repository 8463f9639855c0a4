"""Named arenas and the caller's buffers, from the options to the running code."""

import random
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import planner
from planner.frontends import load_bytes
from planner.ir.arenas import Arenas
from planner.ir.errors import InputError, VerificationError
from planner.ir.program import Port
from planner.options import Pin
from planner.verify import verify_ports, verify_state
from tests.support import Builder, random_inputs, run_tflm, stateful
from tests.support.mixed_graphs import mixed_graph
from tests.support.random_graphs import random_graph
from tests.support.toolchain import require


def network(height=16):
    b = Builder()
    x = b.input((1, height, 12, 4))
    x = b.conv(b.depthwise(b.conv(x, 16, 3), 3), 8, 1)
    return b.build(b.pool(x, size=3, stride=2))


def counter():
    """It has state, and a subgraph that touches its values."""
    b = Builder()
    x = b.input((1, 40), "float32")
    total = stateful.handle(b, "total")
    stateful.call_once(b, lambda g: stateful.assign(g, stateful.handle(g, "total"), g.constant(np.ones((1, 40), "f"))))
    (doubled,) = stateful.repeat(b, 3, [x], lambda g, value: [g.op("ADD", [value, value])])
    result = b.op("ADD", [doubled, stateful.read(b, total, x)])
    stateful.assign(b, total, result)
    return b.build(result)


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs_over_random_banks_give_the_same_bytes(seed):
    chance = random.Random(seed)
    model = mixed_graph(seed) if seed % 2 else random_graph(seed)
    least_bytes = planner.plan(model, effort=0.1).arena_bytes
    sizes = [max(int(least_bytes * chance.uniform(0.1, 0.7)), 1) for _ in range(chance.randint(1, 4))] + [1 << 20]
    waits = sorted(chance.choice((0, 0, 3, 20)) for _ in sizes)
    arenas = [f"m{number}={size}:{wait}" for number, (size, wait) in enumerate(zip(sizes, waits, strict=True))]
    ports = chance.choice(([], ["frame=input0"], ["result=output0"]))
    plan = planner.plan(model, arena=arenas + ports, align_ports=chance.choice((None, 32)), effort=0.1)
    assert plan.fits and plan.check()
    assert plan.arena_bytes == sum(arena["arena_bytes"] for arena in plan.to_json()["arenas"])


def test_equal_banks_add_up_and_too_few_are_refused():
    least_bytes = planner.plan(network()).arena_bytes
    size = least_bytes * 3 // 5
    plan = planner.plan(network(), arena=dict.fromkeys("abc", size))
    assert plan.fits and plan.check() and not any(arena.wait_cycles for arena in plan.summary.arenas)
    short = planner.plan(network(), arena=dict.fromkeys("ab", size // 3), effort=0.1)
    assert not short.fits and "does not fit" in short.to_text()
    with pytest.raises(planner.DoesNotFitError):
        short.files()


def test_a_little_fast_memory_takes_most_of_the_traffic():
    plans = [planner.plan(network(48), cpu="cortex-m4", arena={"f": size, "s": "1m"}) for size in (4, 2000, "512k")]
    none, little, ample = (plan.summary.cycles for plan in plans)
    assert ample == planner.plan(network(48), cpu="cortex-m4", arena="512k").summary.cycles
    assert ample <= little < (ample + none) / 2
    fast, slow = plans[1].summary.arenas
    assert fast.accesses > slow.accesses and (fast.wait_cycles, slow.wait_cycles) == (0, 8)


@pytest.mark.parametrize(
    ("models", "options"),
    [
        ([counter], {"arena": {"a": 200, "b": 4000}}),
        ([counter, network], {"arena": {"a": 900, "b": "64k"}, "pins": ["output0=a"]}),
        ([network], {"arena": {"a": 900, "b": "64k"}, "feed_rows": True, "flash": "64k", "flash_waits": 30}),
        ([network], {"arena": {"a": 900, "b": "64k"}, "hop": 2}),
        ([lambda: network(1100)], {"arena": {"a": 2000, "b": "1m"}, "effort": 0.1}),
        ([counter, network], {"arena": {"a": 900, "b": "64k"}, "target": "python"}),
        ([network], {"arena": {"a": 900, "b": "64k"}, "target": "python", "cpu": "cortex-m4"}),
    ],
    ids=["state", "models", "fed", "hop", "loops", "python", "board"],
)
def test_other_features_work_in_named_arenas(models, options):
    plan = planner.plan([replace(load_bytes(m()), name=f"m{i}") for i, m in enumerate(models)], **options)
    assert all(arena.arena_bytes > 1 for arena in plan.summary.arenas)
    assert plan.check()


DOUBLE_BUFFERED = r"""
#include <stdio.h>
#include <string.h>
#include "net.h"
static uint8_t frames[2][NET_ARENA_FRAME_SIZE] __attribute__((aligned(NET_ARENA_ALIGNMENT)));
static uint8_t slow[NET_ARENA_SLOW_SIZE] __attribute__((aligned(NET_ARENA_ALIGNMENT)));
int main(void) {
  uint8_t fast[NET_ARENA_FAST_SIZE] __attribute__((aligned(NET_ARENA_ALIGNMENT))), before[sizeof frames];
  if (fread(frames, sizeof frames, 1, stdin) != 1) return 1;
  memcpy(before, frames, sizeof frames);
  for (int turn = 0; turn < 2; turn++) {
    uint8_t *const arenas[NET_ARENA_COUNT] = {fast, slow, frames[turn]};
    if (!turn) net_init(arenas);
    if ((void *)net_input_0(arenas) != frames[turn] || (uintptr_t)net_output_0(arenas) % 64) return 2;
    if (net_invoke(arenas)) return 3;
    fwrite(net_output_0(arenas), NET_OUTPUT_0_SIZE, 1, stdout);
  }
  return memcmp(before, frames, sizeof frames) != 0;
}
"""


def test_frames_are_read_in_place_from_arenas_that_lie_far_apart(tmp_path):
    model = network()
    plan = planner.plan(model, arena=["fast=600", "slow=64k", "frame=input0"], align_ports=64)
    assert [plan.to_json()["inputs"][0][key] for key in ("arena", "offset")] == [2, 0]
    plan.write(tmp_path, "net")
    (tmp_path / "main.c").write_text(DOUBLE_BUFFERED)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-fsanitize=address"]
    subprocess.run([require("gcc"), *flags, *tmp_path.glob("*.c"), "-o", tmp_path / "main"], check=True)
    inputs = random_inputs(model, 2)
    frames = b"".join(run[0].tobytes() for run in inputs)
    done = subprocess.run(
        [tmp_path / "main"], input=frames, capture_output=True, check=True, env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    assert done.stdout == b"".join(run[0].tobytes() for run in run_tflm(model, inputs))


def test_ports_that_would_share_bytes_are_parted_by_pins_and_lines():
    b = Builder()
    x, y = b.input((1, 5), "float32"), b.input((1, 6), "float32")
    joined = b.op("CONCATENATION", [x, y], b.like(x, (1, 11)), axis=1)
    model = b.build(b.op("RESHAPE", [x, b.constant([5], "int32")], b.like(x, (5,))), b.op("RELU", [joined]))
    pinned = planner.plan(
        model, arena=["a=1k", "b=1k", "c=input1"], pins={"input0": "b", "output0": "a", "output1": "b"}
    )
    report = pinned.to_json()
    assert [port["arena"] for port in report["inputs"] + report["outputs"]] == [1, 2, 0, 1] and pinned.check()
    lined = planner.plan(model, align_ports=32)
    report = lined.to_json()
    assert not any(port["offset"] % 32 for port in report["inputs"] + report["outputs"])
    assert report["arena_bytes"] % 32 == 0 and lined.check()


def test_the_verifier_refuses_a_plan_that_is_wrong_by_one_byte():
    plan = planner.plan(counter(), arena={"a": 200, "b": 4000})
    (executable,) = plan.executables
    each = executable.arenas.each
    for number, arena in enumerate(each):
        for field in ("work_bytes", "size_bytes") if arena.work_bytes else ("size_bytes",):
            short = (*each[:number], arena._replace(**{field: getattr(arena, field) - 1}), *each[number + 1 :])
            with pytest.raises(VerificationError):
                verify_state([replace(executable, arenas=Arenas(short))])
    first, *others = executable.state
    with pytest.raises(VerificationError, match="within"):
        verify_state([replace(executable, state=(first, *others, Port(first.tensor, first.offset)))])
    elsewhere = Pin(True, 0, 1 - plan.to_json()["inputs"][0]["arena"])
    with pytest.raises(VerificationError, match="pinned"):
        verify_ports(executable, replace(plan.summary.options, pins=(elsewhere,)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"arena": ["1k", "2k"]}, "each need a name"),
        ({"arena": ["a=1k", "2k"]}, "write each like"),
        ({"arena": ["a-b=1k"]}, "write each like"),
        ({"arena": ["a=1k", "A=2k"]}, "two arenas are named"),
        ({"arena": ["a=0"]}, "no bytes"),
        ({"arena": ["a=1k:9", "b=1k:2"]}, "fastest first"),
        ({"arena": ["a=1k:-1"]}, "cycles of waiting"),
        ({"arena": ["a=input0"]}, "only a port"),
        ({"arena": ["a=1k", "b=input3"]}, "no input3"),
        ({"arena": ["a=1k", "b=input0"], "pins": ["input0=a"]}, "twice"),
        ({"arena": ["a=1k", "b=input0"], "feed_rows": True}, "never whole"),
        ({"arena": "1k", "pins": ["input0=a"]}, "named by --arena"),
        ({"arena": ["a=1k"], "target": "tflite"}, "one arena"),
        ({"align_ports": 24}, "power of two"),
        ({"align_ports": 32, "target": "python"}, "Python aligns"),
    ],
)
def test_what_makes_no_sense_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        planner.plan(network(), **options)
