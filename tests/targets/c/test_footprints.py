"""A call touches only the rows and the scratch that its task declares: AddressSanitizer poisons the rest of the arena.

That is exact at the end of each row. It cannot see the up to 7 bytes between a multiple of 8 and a row's start.
"""

import pytest

import planner
from benchmarks.price_cases import FAMILIES
from planner.ir.program import Space
from tests.support import Builder, random_inputs, run_plan

GUARD = """
#include <sanitizer/asan_interface.h>

#include "net.h"
#include "net_rt_runtime.h"

/* For each call: the offset and size of all that it may touch, and then -1. */
static const int32_t spans[] = {%s};

static int guarded(ap_kernel kernel, const ap_call *call) {
  static const int32_t *span = spans;
  static int is_inside;
  if (is_inside) return kernel(call);
  uint8_t *arena = call->base[AP_STATE];
  ASAN_POISON_MEMORY_REGION(arena, NET_ARENA_SIZE);
  for (; *span >= 0; span += 2) ASAN_UNPOISON_MEMORY_REGION(arena + span[0], (size_t)span[1]);
  span++, is_inside = 1;
  const int status = kernel(call);
  is_inside = 0;
  ASAN_UNPOISON_MEMORY_REGION(arena, NET_ARENA_SIZE);
  return status;
}
"""
WRAPPER = """
int __real_{0}(const ap_call *call);
int __wrap_{0}(const ap_call *call) {{ return guarded(__real_{0}, call); }}
"""


def spans_of(executable, step, call):
    task, units = step.task, step.units_of(call)
    state = {port.tensor: port.offset for port in executable.state}
    for access, operand in zip(task.reads + task.writes, step.operands, strict=True):
        if operand.space is not Space.CONSTANT:
            rows = {row for unit in units for row in range(access.first[unit], access.end[unit])}
            yield from ((state.get(access.tensor, 0) + operand.rows[row], access.row_bytes) for row in sorted(rows))
    if step.scratch:
        yield step.scratch[call % len(step.scratch)], task.scratch_bytes


def run_guarded(model, missing_bytes=0, **options):
    plan = planner.plan(model, effort=0.1, **options)
    [executable], words = plan.executables, []
    for number, call in executable.program.calls():
        for offset, size_bytes in spans_of(executable, executable.program.steps[number], call):
            words += [offset, size_bytes - missing_bytes]
        words.append(-1)
    kernels = sorted({f"net_rt_{step.task.kernel}" for step in executable.program.steps})
    source = GUARD % ", ".join(map(str, words)) + "".join(map(WRAPPER.format, kernels))
    run_plan(plan, random_inputs(model, 1), extra_c=source, link_flags=[f"-Wl,--wrap={name}" for name in kernels])


@pytest.mark.parametrize("family", ["int8", "reductions", "moves", "layers", "compact"])
def test_no_call_leaves_what_its_task_declares(family):
    run_guarded(FAMILIES[family].model(0))


def test_a_declaration_that_is_one_byte_short_is_caught():
    b = Builder()
    with pytest.raises(AssertionError, match="READ of size 1"):
        run_guarded(b.build(b.dense(b.input((1, 40)), 24)), missing_bytes=1)
