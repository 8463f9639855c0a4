"""No plan takes more than 1 KiB of stack, and none more than its report says."""

import pytest

import planner
from benchmarks.stack_sizes import Function, deepest_chains, measure, total_bytes, worst_bytes
from planner.machine.catalogue import PROCESSORS
from planner.machine.flash import RUNNER
from planner.machine.stack import stack_bytes
from targets.library import kernels_for
from tests.passes.sliding.test_hop import keywords
from tests.support import BOARDS, run_plan
from tests.support.stepping import stepping

LIMIT_BYTES = 1024
DEEPEST = ("conv_patches", "conv_packed_patches", "depthwise", "layer_s8", "layer_s16_wide", "layer_f32", "lstm_s8")


@pytest.mark.parametrize("cpu", PROCESSORS.values())
def test_the_bound_for_all_kernels_at_once(cpu):
    assert stack_bytes(kernels_for(cpu), cpu) <= LIMIT_BYTES


@pytest.mark.parametrize(
    ("board", "compiler", "optimize"),
    [
        ("rv32imc", "gcc", "-O0"),
        ("cortex-m0plus", "clang", "-O0"),
        ("cortex-m0plus", "clang", "-O3"),
        ("cortex-m55", "clang", "-O3"),
    ],
)
def test_the_builds_with_the_largest_frames(board, compiler, optimize):
    """`python -m benchmarks.stack_sizes --builds` has them all."""
    assert LIMIT_BYTES / 2 < worst_bytes(board, compiler, optimize, DEEPEST) <= LIMIT_BYTES


def test_a_pointer_leads_on_only_from_where_it_is_called():
    functions = {f"net_rt_entry_{name}": Function(8, frozenset({"run"})) for name in ("init", "invoke", "step")}
    functions |= {
        "run": Function(100, frozenset({"divide"}), calls_pointer=True),
        "divide": Function(30),
        "net_rt_unpack": Function(4, calls_pointer=True),
        "net_rt_tiny": Function(2),
        "net_rt_layer": Function(10, frozenset({"walk"}), frozenset({"pixel"})),
        "walk": Function(200, frozenset({"divide"}), calls_pointer=True),
        "pixel": Function(50),
    }
    sizes = {name: total_bytes(chain) for name, chain in deepest_chains(functions, ["tiny", "layer"]).items()}
    assert (sizes[RUNNER], sizes["layer"], sizes["tiny"]) == (108, 260, 30)


@pytest.mark.parametrize("board", ["cortex-m0plus", "cortex-m4", "rv32imc"])
@pytest.mark.parametrize("in_steps", [False, True])
def test_a_sliding_window_keeps_to_the_bound_of_its_own_build(board, in_steps):
    """The driver's frame, and that of the loop over the steps, lie under the entry point."""
    plan = planner.plan(keywords(), hop=2, arena="1m", cpu=BOARDS[board].cpu)
    chains = measure(
        board, kernels=sorted({step.task.kernel for step in plan.executables[0].program.steps}), slides=True
    )
    runner_bytes = total_bytes(chains.pop(RUNNER))
    own_bytes = runner_bytes + max(map(total_bytes, chains.values()))
    inputs = [[port.tensor.dtype.numpy.type(1).repeat(port.tensor.count) for port in plan.summary.inputs]]
    run = run_plan(plan, inputs, board, extra_c=stepping(plan) * in_steps, wrapped=in_steps)
    assert 0.7 * own_bytes <= run.stack_bytes - (16 + 32 * in_steps) <= own_bytes <= plan.summary.stack_bytes
