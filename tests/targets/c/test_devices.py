"""The runtime as firmware meets it: on small processors, under each compiler, and beside the report's figures."""

import re
from functools import cache

import numpy as np
import pytest

import planner
from benchmarks.code_sizes import BOARD_OF, linked_sections, runtime_objects
from planner.machine.catalogue import GENERIC, PROCESSORS
from planner.machine.flash import START_UP_BYTES, runtime_bytes
from targets.declarations import kernel_headers
from targets.library import kernels_for, prefixed
from tests.support import BOARDS, Builder, BuildError, check_plan, run_plan
from tests.support.runtime import write_runtime
from tests.support.toolchain import compile_objects, with_includes

RELU = {"activation": "RELU", "zero_point": -128}
TRAP_UNALIGNED = "-fsanitize=alignment -fsanitize-undefined-trap-on-error"


def softmax(b, x):
    return b.op("SOFTMAX", [x], b.tensor(x.shape, scale=1 / 256, zero_point=-128), beta=1.0)


@cache
def mixed():
    """Odd sizes throughout, so that rows start at every alignment, and wider types among them."""
    b = Builder(4)
    x = b.conv(b.input((1, 19, 17, 3)), 7, 3, stride=2, **RELU)
    x = b.add(x, b.conv(b.depthwise(b.conv(x, 13, **RELU), **RELU), 7))
    x = b.op("CONCATENATION", [x, b.pool(x, "MAX", 3, 1, "SAME")], (*x.shape[:3], 14), axis=3)
    x = b.pool(b.depthwise(x, 5, dilation=(1, 2)), "AVERAGE", 3, 2)
    real = b.op("DEQUANTIZE", [x], b.tensor(x.shape, "float32"))
    wide = b.conv(b.input((1, 5, 3, 3), "int16"), 5, 3)
    return b.build(softmax(b, b.dense(x, 5)), x, real, wide)


@cache
def mobile():
    b = Builder(5)
    x = b.conv(b.input((1, 32, 32, 3)), 8, 3, stride=2, **RELU)
    for channels, stride in ((16, 1), (32, 2), (64, 2)):
        x = b.conv(b.depthwise(x, stride=stride, **RELU), channels, **RELU)
    return b.build(softmax(b, b.dense(b.pool(x, "AVERAGE", 4), 10)))


@cache
def tiny():
    """Nearly all of its flash is code."""
    b = Builder(6)
    return b.build(b.dense(b.dense(b.input((1, 4)), 16, **RELU), 2))


@pytest.mark.parametrize(
    ("board", "compiler", "optimize"),
    [
        ("cortex-m0", "gcc", "-O2"),
        ("cortex-m0", "clang", "-Os"),
        ("cortex-m0", "clang", "-O3"),
        ("rv32imc", "gcc", "-O0"),
        ("rv32imc", "gcc", f"-O2 {TRAP_UNALIGNED}"),
        ("trapping-m4", "gcc", "-O2"),
        ("trapping-m4", "clang", "-O3"),
        ("cortex-m4", "clang", "-O0"),
        ("cortex-m55", "gcc", "-O0"),
        ("cortex-m55", "clang", "-O2"),
    ],
)
def test_a_mixed_model_is_exact_and_keeps_to_its_stack(board, compiler, optimize):
    """The M0 faults on an unaligned access. QEMU's RISC-V does not, so there the compiler checks."""
    plan = planner.plan(mixed(), cpu=BOARDS[board].cpu)
    assert check_plan(plan, mixed(), board=board, compiler=compiler, optimize=optimize).stack_bytes <= 1024


@pytest.mark.parametrize(
    ("board", "optimize"), [("cortex-m0", "-O2"), ("trapping-m4", "-O2"), ("rv32imc", f"-O2 {TRAP_UNALIGNED}")]
)
def test_an_unaligned_access_would_be_seen(board, optimize):
    b = Builder()
    b.custom("peek", [b.input((8,))])
    peek = """
        #include "net.h"
        int net_custom_peek(const void *const *in, void *const *out, const uint8_t *options, size_t option_bytes) {
          volatile uintptr_t odd = (uintptr_t)in[0] | 1;
          (void)out, (void)options, (void)option_bytes;
          return *(const int32_t *)odd;
        }"""
    with pytest.raises(AssertionError, match="faulted"):
        run_plan(planner.plan(b.build()), [[np.zeros(8, np.int8)]], board, optimize=optimize, extra_c=peek)


def test_a_misaligned_vector_would_be_seen():
    b = Builder()
    b.custom("peek", [b.input((32,))])
    peek = """
        #include "net.h"
        int net_custom_peek(const void *const *in, void *const *out, const uint8_t *options, size_t option_bytes) {
          (void)out, (void)options, (void)option_bytes;
          __asm__ volatile("vldrw.32 q0, [%0]" : : "r"((uintptr_t)in[0] | 2) : "q0");
          return 0;
        }"""
    with pytest.raises(AssertionError, match="misaligned vector"):
        run_plan(planner.plan(b.build()), [[np.zeros(32, np.int8)]], "cortex-m55", extra_c=peek)


@pytest.mark.parametrize(
    ("cpu", "board"), [("cortex-m55", "cortex-m4"), ("cortex-m4", "cortex-m0"), ("cortex-m4", "host")]
)
def test_the_wrong_processor_is_an_error(cpu, board):
    with pytest.raises(BuildError, match=f"#error .planned with --cpu {cpu}"):
        run_plan(planner.plan(tiny(), cpu=cpu), [], board)


@pytest.mark.parametrize("optimize", ["-O0", "-Os", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m4", "cortex-m55"])
def test_every_runtime_file_builds(board, compiler, optimize, tmp_path):
    """The M0 builds all that is portable, and the others what differs for them."""
    cpu = PROCESSORS[BOARDS[board].cpu]
    sources = write_runtime(tmp_path, cpu)
    if cpu is not GENERIC:
        marks = ("__asm__", "arm_mve.h")
        sources = [source for source in sources if any(mark in with_includes(source) for mark in marks)]
    assert sources
    assert all(path.exists() for path in compile_objects(sources, BOARDS[board], compiler, optimize))


@pytest.mark.parametrize("cpu", BOARD_OF)
def test_any_kernels_can_share_a_model(cpu, tmp_path):
    """A model's source includes the header of each kernel that it uses, so no two may define one name."""
    write_runtime(tmp_path, cpu)
    headers = sorted({prefixed(kernel_headers()[kernel], "net") for kernel in kernels_for(cpu)})
    (tmp_path / "all.c").write_text("".join(f'#include "{header}"\n' for header in headers))
    assert compile_objects([tmp_path / "all.c"], BOARD_OF[cpu])[0].exists()


def test_every_kernel_has_a_processor():
    assert {kernel for cpu in BOARD_OF for kernel in kernels_for(cpu)} == set(kernel_headers())


@pytest.mark.parametrize("cpu", BOARD_OF)
def test_the_table_of_code_sizes_is_current(cpu):
    kernels, hint = kernels_for(cpu), "run python -m benchmarks.code_sizes"
    assert all(runtime_bytes([kernel], cpu) > runtime_bytes([], cpu) for kernel in kernels), hint
    linked = sum(linked_sections(runtime_objects(cpu), BOARD_OF[cpu], kernels).values())
    assert runtime_bytes(kernels, cpu) == pytest.approx(linked, 0.01), hint


@pytest.mark.parametrize("board", ["rv32imc", "cortex-m4", "cortex-m55"])
@pytest.mark.parametrize(("model", "arena"), [(tiny, None), (mixed, None), (mobile, None), (mobile, "64k")])
def test_the_report_knows_the_instructions_and_the_stack(board, model, arena):
    plan = planner.plan(model(), cpu=BOARDS[board].cpu, arena=arena)
    run = check_plan(plan, model(), board=board, runs=1)
    stack_bytes = int(re.search(rb"#define NET_STACK_SIZE (\d+)", plan.files("net")["net.h"])[1])
    assert run.stack_bytes <= stack_bytes == plan.to_json()["stack_bytes"] <= min(1024, 2 * run.stack_bytes)
    assert plan.summary.instructions == pytest.approx(run.instructions, 0.15)


@pytest.mark.parametrize("cpu", BOARD_OF)
@pytest.mark.parametrize("model", [tiny, mixed, mobile])
def test_the_report_knows_the_flash(cpu, model):
    plan = planner.plan(model(), cpu=cpu.name)
    board = next(name for name, each in BOARDS.items() if each == BOARD_OF[cpu])
    run = check_plan(plan, model(), board=board, runs=1)
    small = check_plan(plan, model(), board=board, runs=1, optimize="-Os")
    estimate = plan.to_json()["flash_bytes"] - START_UP_BYTES
    assert max(run.flash_bytes, small.flash_bytes) <= estimate <= 1.12 * run.flash_bytes
