"""An inference that is taken in steps gives the bytes of one that is not."""

import re

import numpy as np
import pytest

import planner
from planner.ir.errors import InputError
from planner.report.words import rounded
from tests.passes.schedule.test_loops import model as tall_model
from tests.passes.schedule.test_loops import strided
from tests.passes.sliding.test_hop import keywords
from tests.support import BOARDS, Builder, assert_same, random_inputs, run_plan
from tests.support.boards import InvokeError
from tests.support.mixed_graphs import mixed_graph
from tests.support.random_graphs import random_graph
from tests.support.stateful import assign, choose, handle, read, repeat
from tests.support.stepping import host_output, stepping
from tests.targets.c.test_devices import mobile


def assert_steps_alike(plan, board="host", runs=3, inputs=None, steps=None):
    """Without control flow, there is one step for each call."""
    rng, ports = np.random.default_rng(0), plan.to_json()["inputs"]
    inputs = inputs or [[rng.integers(-100, 100, p["shape"]).astype(p["dtype"]) for p in ports] for _ in range(runs)]
    program = plan.executables[0].program
    if steps is None and len(list(program.walk())) == 1:
        steps = sum(1 for _ in program.calls())
    stepped = run_plan(plan, inputs, board, extra_c=stepping(plan, steps), wrapped=True)
    assert_same(stepped.outputs, run_plan(plan, inputs, board).outputs, tolerance=0)
    return stepped


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs(seed):
    model = (random_graph, mixed_graph)[seed % 2](seed)
    assert_steps_alike(planner.plan(model, arena=(None, None, "1m")[seed % 3]), inputs=random_inputs(model, 2))


def controlled():
    """State, and a branch within a loop within a loop."""
    b = Builder()
    x, total = b.input((4,), "float32"), handle(b, "total")

    def turn(g, value):
        size = g.op("SUM", [value, g.constant([0], "int32")], (1,), keep_dims=True)
        is_small = g.op("LESS", [size, [9.0]], g.tensor((1,), "bool"))
        return choose(g, is_small, [value], lambda h, v: [h.op("ADD", [v, [3.0]])], lambda h, v: [h.op("NEG", [v])])

    (y,) = repeat(b, 3, [b.op("ADD", [x, read(b, total, x)])], lambda g, value: repeat(g, 2, [value], turn))
    assign(b, total, y)
    return b.build(b.op("MUL", [y, y]))


@pytest.mark.parametrize("board", ["host", "cortex-m0", "cortex-m55"])
def test_state_and_control_flow(board):
    plan = planner.plan(controlled(), cpu=BOARDS[board].cpu)
    assert len(list(plan.executables[0].program.walk())) == 7
    run = assert_steps_alike(plan, board)
    assert run.stack_bytes <= plan.summary.stack_bytes + 128, "the test's own loop lies under it"


@pytest.mark.parametrize("feed_rows", [False, True])
def test_loops(feed_rows):
    plan = planner.plan(tall_model(strided, 20000), feed_rows=feed_rows)
    assert plan.executables[0].program.loops
    assert_steps_alike(plan, runs=2)


@pytest.mark.parametrize("arena", [None, "1m"])
def test_a_step_waits_for_a_row_that_has_not_arrived(arena):
    """The test's reader turns down each row twice. With a budget, one call reads them all."""
    plan = planner.plan(keywords(), feed_rows=True, arena=arena)
    assert (plan.executables[0].program.steps[0].band > 1) or not arena
    assert_steps_alike(plan)


def test_a_history_turns_once_when_the_inference_completes():
    plan = planner.plan(keywords(padding="VALID"), hop=2, arena="1m")
    assert plan.executables[0].program.histories
    assert_steps_alike(plan, runs=20)


def test_a_step_that_fails_returns_the_status():
    b = Builder()
    plan = planner.plan(b.build(b.op("FLOOR_DIV", [b.input((3,), "int32"), b.input((3,), "int32")])))
    with pytest.raises(InvokeError, match="-2"):
        run_plan(plan, [[np.ones(3, np.int32), np.zeros(3, np.int32)]], extra_c=stepping(plan), wrapped=True)


IN_TURN = """
static uint8_t arenas[4][NET_ARENA_SIZE] __attribute__((aligned(NET_ARENA_ALIGNMENT)));

int main(void) {
  for (int i = 0; i < 4; i++) net_init(arenas[i]);
  for (int run = 0; run < 3; run++) {
    for (int i = 0; i < 4; i += 2) {
      for (int k = 0; k < NET_WORDS_INPUT_0_ELEMENTS; k++) net_words_input_0(arenas[i])[k] = (int8_t)(k * 37 + run);
      for (int k = 0; k < 4; k++) net_sums_input_0(arenas[i + 1])[k] = (float)(k - run);
    }
    if (net_words_invoke(arenas[2]) || net_sums_invoke(arenas[3])) return 1;
    net_cursor words = NET_CURSOR_START, sums = NET_CURSOR_START;
    int turns = 0, together = 0;
    do {
      if ((!turns || net_is_running(&words)) && net_words_invoke_step(arenas[0], &words)) return 1;
      if ((!turns++ || net_is_running(&sums)) && net_sums_invoke_step(arenas[1], &sums)) return 1;
      together += net_is_running(&words) && net_is_running(&sums);
    } while (net_is_running(&words) || net_is_running(&sums));
    printf("%d %d %d\\n", together > 10,
           memcmp(net_words_output_0(arenas[0]), net_words_output_0(arenas[2]), NET_WORDS_OUTPUT_0_SIZE),
           memcmp(net_sums_output_0(arenas[1]), net_sums_output_0(arenas[3]), NET_SUMS_OUTPUT_0_SIZE));
  }
  return 0;
}"""


def test_two_models_take_turns_in_separate_arenas(tmp_path):
    for name, model in {"words": keywords(), "sums": controlled()}.items():
        (tmp_path / f"{name}.tflite").write_bytes(model)
    plan = planner.plan([tmp_path / "words.tflite", tmp_path / "sums.tflite"])
    assert host_output(plan, IN_TURN, tmp_path) == "1 0 0\n" * 3


PROFILE = """
static uint8_t arena[NET_ARENA_SIZE] __attribute__((aligned(NET_ARENA_ALIGNMENT)));

int main(void) {
  net_cursor cursor = NET_CURSOR_START;
  net_init(arena);
  do {
    if (net_invoke_step(arena, &cursor)) return 1;
    const net_layer_info *layer = net_layers + net_last_layer(&cursor);
    printf("%d %s %s\\n", (int)layer->number, layer->kind ? layer->kind : "-", layer->name ? layer->name : "-");
  } while (net_is_running(&cursor));
  return 0;
}"""


@pytest.mark.parametrize("model", [keywords, lambda: tall_model(strided, 20000)])
def test_each_step_knows_its_layer_and_names_are_only_there_if_asked_for(model, tmp_path):
    plan = planner.plan(model())
    program = plan.executables[0].program
    nodes = [program.steps[step].task.node for step, _ in program.calls()]
    assert host_output(plan, PROFILE, tmp_path, "-DNET_PROFILE").splitlines() == [f"{n.index} - -" for n in nodes]
    assert b"CONV_2D" not in (tmp_path / "net").read_bytes()
    named = host_output(plan, PROFILE, tmp_path, "-DNET_PROFILE_NAMES").splitlines()
    assert [line.split()[:2] for line in named] == [[str(node.index), node.op] for node in nodes]


def test_a_subgraph_counts_towards_its_operator(tmp_path):
    kinds = host_output(planner.plan(controlled()), PROFILE, tmp_path, "-DNET_PROFILE_NAMES").split()[1::3]
    assert kinds.count("WHILE") > 50
    assert "IF" not in kinds


def test_a_hostile_name_stays_text(tmp_path):
    b = Builder()
    x = b.input((4,))
    plan = planner.plan(b.build(b.op("RELU", [x], b.tensor((4,), scale=0.1, name='a"b\\\n??/%s*/'))))
    assert host_output(plan, PROFILE, tmp_path, "-DNET_PROFILE_NAMES") == "0 RELU a_b____/%s_/\n"


@pytest.mark.parametrize("arena", ["64k", {"fast": "8k", "slow": "64k"}])
def test_an_option_bounds_the_longest_step(arena):
    free = planner.plan(mobile(), cpu="cortex-m4", arena=arena)
    bound = free.to_json()["longest_step_cycles"] * 2 // 3
    plan = planner.plan(mobile(), cpu="cortex-m4", arena=arena, step_cycles=bound)
    assert plan.fits
    assert plan.to_json()["longest_step_cycles"] <= bound
    assert f"about {rounded(plan.to_json()['longest_step_cycles'])} cycles between two stops" in plan.to_text()


def test_the_longest_step_is_what_runs():
    plan = planner.plan(mobile(), cpu="cortex-m4", arena="64k")
    run = run_plan(plan, random_inputs(mobile(), 1), "cortex-m4", profile=True)
    instructions = max(
        total / step.calls for total, step in zip(run.step_instructions, plan.summary.steps, strict=True)
    )
    assert instructions < plan.to_json()["longest_step_cycles"] < 2 * instructions


def test_a_bound_out_of_reach_names_one_that_is_not():
    with pytest.raises(InputError, match=r"operator \d+ \w+ cannot stop within 100 cycles") as refusal:
        planner.plan(mobile(), step_cycles=100)
    shortest = int(re.search(r"--step-cycles (\d+)", str(refusal.value))[1])
    assert planner.plan(mobile(), arena="1m", step_cycles=shortest).to_json()["longest_step_cycles"] <= shortest
    for options in ({"step_cycles": 0}, {"step_cycles": 10**6, "target": "tflite"}):
        with pytest.raises(InputError, match="--step-cycles"):
            planner.plan(mobile(), **options)


def test_a_loop_is_many_short_steps_and_the_dearest_layer():
    plan = planner.plan(controlled())
    report = plan.to_json()
    assert report["longest_step_cycles"] < report["cycles"] / 5
    assert sum(layer["cycles"] for layer in report["layers"]) == report["cycles"]
    assert re.search(r"Dearest +WHILE \d+ \(9\d%\)", plan.to_text())


def test_named_arenas(tmp_path):
    main = """
        static uint8_t a[2][64] __attribute__((aligned(16))), b[2][1024] __attribute__((aligned(16)));
        int main(void) {
          uint8_t *const whole[] = {a[0], b[0]}, *const stepped[] = {a[1], b[1]};
          net_cursor cursor = NET_CURSOR_START;
          net_init(whole), net_init(stepped);
          for (int run = 0; run < 3; run++) {
            for (int k = 0; k < 4; k++) net_input_0(whole)[k] = net_input_0(stepped)[k] = (float)(k - run);
            int status = net_invoke(whole);
            do status |= net_invoke_step(stepped, &cursor);
            while (net_is_running(&cursor));
            printf("%d", status || memcmp(net_output_0(whole), net_output_0(stepped), NET_OUTPUT_0_SIZE));
          }
          return 0;
        }"""
    assert host_output(planner.plan(controlled(), arena={"a": "64", "b": "1k"}), main, tmp_path) == "000"
