"""C that drives a plan through its steps."""

from tests.support.toolchain import BOARDS, compile_objects, compiler_command, tool_output

_STEPPING = """
#include "net.h"

void fail(const char *message);

typedef int reader(void *context, size_t row, void *destination);
enum { NOT_YET = 77, REFUSALS = 2 };

#if FEEDS_ROWS
static reader *real_reader;

static int reluctant(void *context, size_t row, void *destination) {
  static int asked;
  return ++asked % (REFUSALS + 1) ? NOT_YET : real_reader(context, row, destination);
}

int __wrap_net_invoke_rows(uint8_t *arena, reader *read_row, void *context) {
  real_reader = read_row;
#define STEP() net_invoke_step_rows(arena, &cursor, reluctant, context)
#else
int __wrap_net_invoke(uint8_t *arena) {
#define STEP() net_invoke_step(arena, &cursor)
#endif
  static net_cursor cursor = NET_CURSOR_START; /* it serves every inference */
  long steps = 0;
  do {
    const int status = STEP();
    if (status && status != NOT_YET) return status;
    steps += !status;
  } while (net_is_running(&cursor));
  if (STEPS && steps != STEPS) fail("the number of steps is not that of the calls\\n");
  return 0;
}
"""


def stepping(plan, steps=None) -> str:
    """For `run_plan(..., wrapped=True)`: it stands in for `net_invoke`, and a reader of rows often has none yet."""
    return f"#define FEEDS_ROWS {int(plan.summary.options.feed_rows)}\n#define STEPS {steps or 0}\n{_STEPPING}"


def host_output(plan, main: str, folder, flags: str = "") -> str:
    """What a program with that `main` prints."""
    plan.write(folder, name="net")
    (folder / "main.c").write_text(f'#include <stdio.h>\n#include <string.h>\n#include "net.h"\n{main}\n')
    objects = compile_objects(sorted(folder.glob("*.c")), BOARDS["host"], optimize=f"-O0 -g0 {flags}".strip())
    tool_output(*compiler_command(BOARDS["host"], "gcc"), *objects, "-o", folder / "net")
    return tool_output(str(folder / "net"), env={"ASAN_OPTIONS": "detect_leaks=0"}, timeout=60)
