"""Whatever a firmware's build adds, the bytes are the same, or the build stops."""

import re
from functools import cache

import pytest

import planner
from planner.machine.catalogue import PROCESSORS
from targets.declarations import RUNTIME_FOLDER
from tests.support import BOARDS, Builder, BuildError, check_plan, run_plan
from tests.support.runtime import write_runtime
from tests.support.toolchain import compile_objects, compiler_command, tool_output

HOOKS = """
    #include <stdint.h>
    #define HOOK __attribute__((used, no_instrument_function, no_stack_protector))
    #define SPOIL __asm__ volatile("mov r0, sp\\n mov r1, sp\\n mov r2, sp\\n mov r3, sp" ::: "r0", "r1", "r2", "r3")
    __attribute__((used)) uintptr_t __stack_chk_guard = 0x5AFE;
    HOOK void __stack_chk_fail(void) { __builtin_trap(); }
    HOOK void __cyg_profile_func_enter(void *function, void *site) { (void)function, (void)site; SPOIL; }
    HOOK void __cyg_profile_func_exit(void *function, void *site) { (void)function, (void)site; SPOIL; }
    __asm__(".text\\n .thumb_func\\n .global __gnu_mcount_nc\\n __gnu_mcount_nc: mov r12, lr\\n"
            "push {r0}\\n ldr r0, [sp, #4]\\n mov lr, r0\\n pop {r0}\\n add sp, #4\\n bx r12\\n"
            ".thumb_func\\n .global __sanitizer_cov_trace_pc\\n __sanitizer_cov_trace_pc: movs r0, #1\\n bx lr");
"""
PROLOGUES = "-fstack-protector-all -finstrument-functions -fno-omit-frame-pointer -ffixed-r9"
SANITIZERS = "-fsanitize=undefined -fsanitize-undefined-trap-on-error -fsanitize-coverage=trace-pc"
BUILDS = [
    ("gcc", f"-O0 {PROLOGUES} -pg"),
    ("gcc", f"-O1 {SANITIZERS} -fPIC"),
    ("gcc", "-O2 -flto -flto-partition=max -fstack-protector-all"),
    ("clang", f"-O1 {PROLOGUES} {SANITIZERS}"),
]


@cache
def model():
    """It reaches the assembly of convolutions, depthwise and dense layers, pools, sums, products and softmax."""
    b = Builder(7)
    x = b.conv(b.input((1, 9, 9, 3)), 16, 3, activation="RELU", zero_point=-128)
    x = b.op("MUL", [x, b.conv(b.depthwise(x), 16)], x.shape)
    y = b.dense(b.pool(b.pool(b.add(x, x), "MAX", 2, 1), "AVERAGE", 3, 2), 5)
    return b.build(x, y, b.op("SOFTMAX", [y], b.tensor(y.shape, scale=1 / 256, zero_point=-128), beta=1.0))


@cache
def planned(cpu):
    return planner.plan(model(), cpu=cpu)


@pytest.mark.parametrize(("compiler", "flags"), BUILDS)
@pytest.mark.parametrize("board", ["cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55"])
def test_what_a_build_adds_changes_no_byte(board, compiler, flags):
    check_plan(planned(board), model(), board=board, runs=1, compiler=compiler, optimize=flags, extra_c=HOOKS)


def test_branch_protection_has_landing_pads_and_no_loads_to_pc(tmp_path):
    """QEMU does not enforce it, so this reads the code."""
    write_runtime(tmp_path, PROCESSORS["cortex-m55"])
    flags = "-O2 -march=armv8.1-m.main+mve.fp+pacbti -mbranch-protection=standard -S -o -"
    code = tool_output(
        *compiler_command(BOARDS["cortex-m55"], "clang"), *flags.split(), tmp_path / "net_rt_depthwise_dsp.c"
    )
    assert re.search(r"net_rt_dsp_depthwise_any:\s+(\.thumb_func\s+)?bti", code)
    assert not re.search(r"ldr\S*\s+pc", code)


def test_a_vector_access_that_changes_width_is_given_a_low_register():
    """Only r0 to r7 can be its base, so with any other constraint a build fails or not by the compiler's choice."""
    access = re.compile(r"v(?:ld|st)r(?:bt?\.[su]?(?:16|32)|ht?\.[su]?32) q\d, \[%\[(\w+)\]\]")
    files = (RUNTIME_FOLDER / "arch" / "helium").iterdir()
    texts = [statement for path in files for statement in path.read_text().split("__asm__")]
    found = [re.findall(rf'\[{name}\] "\W*(\w+)"', text) for text in texts for name in access.findall(text)]
    assert {constraint for constraints in found for constraint in constraints} == {"l"}


@pytest.mark.parametrize("cpu", ["cortex-m4", "cortex-m55"])
def test_a_build_without_unaligned_access_is_an_error(cpu):
    with pytest.raises(BuildError, match=r"#error .these kernels load words from any address"):
        run_plan(planned(cpu), [], cpu, optimize="-mno-unaligned-access")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("claimed", [54, 58])
def test_the_assembler_checks_the_size_that_a_jump_relies_on(compiler, claimed, tmp_path):
    write_runtime(tmp_path, PROCESSORS["cortex-m4"])
    source = tmp_path / "net_rt_depthwise_dsp.c"
    source.write_text(source.read_text().replace('TAPS_BYTES "56"', f'TAPS_BYTES "{claimed}"'))
    with pytest.raises(BuildError, match=r"\.org"):
        compile_objects([source], BOARDS["cortex-m4"], compiler)


@pytest.mark.parametrize("name", ["ap", "AP", "AP_net", "ap_conv"])
def test_any_name_compiles_cleanly(name, tmp_path):
    planned("cortex-m55").write(tmp_path, name=name)
    flags = "-std=c99 -Wall -Wextra -Wcast-qual -Wcast-align -Werror -fsyntax-only"
    assert not tool_output(*compiler_command(BOARDS["cortex-m55"], "gcc"), *flags.split(), *tmp_path.glob("*.c"))


@pytest.mark.parametrize("board", ["cortex-m0plus", "cortex-m4", "cortex-m55"])
def test_the_whole_runtime_casts_cleanly_and_links_only_by_its_own_name(board, tmp_path):
    sources = write_runtime(tmp_path, PROCESSORS[BOARDS[board].cpu])
    tool_output(
        *compiler_command(BOARDS[board], "gcc"), "-Wcast-qual", "-Wcast-align", "-Werror", "-fsyntax-only", *sources
    )
    listing = tool_output("arm-none-eabi-nm", "-g", "--defined-only", *compile_objects(sources, BOARDS[board]))
    assert {name[:7] for name in re.findall(r"^\w+ \w (\w+)$", listing, re.MULTILINE)} == {"net_rt_"}
