"""For a board, --check runs the files that are written on an emulator, built as the user builds them."""

import re
import shutil
from dataclasses import replace

import pytest

import planner
from planner.machine.catalogue import ARM, PROCESSORS
from planner.machine.emulation import Architecture, Emulation
from planner.pipeline.check import benches, subjects
from tests.support import Builder
from tests.support.samples import chain, cnn, saved
from tests.support.toolchain import require

pytest.importorskip("tflite_micro", reason="the tflite-micro wheel (Linux x86-64) is not installed")

TRAP_IF_CANARIES = "#ifdef __SSP_ALL__\n__builtin_trap();\n#endif\n"


@pytest.fixture(autouse=True)
def tools(monkeypatch):
    require(ARM.gcc), require(ARM.qemu)
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.delenv("CFLAGS", raising=False)


@pytest.fixture
def no_qemu(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name.startswith("qemu") else which(name))


def with_fault(plan, pattern, replacement):
    """In the first runtime file that has the pattern."""
    files = dict(plan.files("net"))
    name = next(name for name in files if re.search(pattern, files[name].decode()))
    files[name] = re.sub(pattern, replacement, files[name].decode()).encode()
    return replace(plan, _render=lambda _: files)


def test_a_fault_in_one_helium_kernel_is_traced_to_its_inner_tensor():
    b = Builder()
    wide = b.conv(b.input((1, 6, 6, 16)), 16, 1)
    plan = planner.plan(b.build(b.conv(b.depthwise(wide, 3), 4, 1)), cpu="cortex-m55")
    [check] = plan.check()
    assert (check.tensors, check.why_not_shipped) == (3, "")
    assert check.subject == "the emitted code, built by arm-none-eabi-gcc and run on QEMU's cortex-m55,"
    files = dict(plan.files("net"))
    planted = [name for name in files if "depthwise" in name and b"vldrbt.8" in files[name]]
    assert planted
    files |= {name: files[name].replace(b"vldrbt.8", b"vldrbt.u16") for name in planted}
    with pytest.raises(planner.VerificationError, match=r"first to differ .* operator 1 DEPTHWISE_CONV_2D"):
        replace(plan, _render=lambda _: files).check()


def test_the_users_compiler_and_flags_build_the_code(monkeypatch):
    plan = with_fault(planner.plan(chain(1), cpu="cortex-m4"), "  return net_rt_invoke", TRAP_IF_CANARIES + r"\g<0>")
    monkeypatch.setenv("CC", require("clang"))
    assert "built by clang and" in plan.check()[0].subject
    monkeypatch.setenv("CFLAGS", "-fstack-protector-all")
    with pytest.raises(planner.VerificationError, match="the processor faulted"):
        plan.check()
    monkeypatch.setenv("CFLAGS", "-fno-such-flag")
    with pytest.raises(planner.InputError, match="no-such-flag"):
        plan.check()


def test_a_cross_compiler_in_cc_does_not_build_the_reference(monkeypatch):
    monkeypatch.setenv("CC", ARM.gcc)
    [check] = planner.plan(chain(1), cpu="cortex-m4", input_shapes=["1x6x5x4"]).check()
    assert (check.reference, "QEMU" in check.subject) == ("an unshared plan", True)


def test_a_micropython_module_runs_without_micropython():
    checks = planner.plan([chain(1), chain(2)], cpu="cortex-m4", target="python", feed_rows=True).check()
    assert [(check.tensors, "QEMU's cortex-m4" in check.subject) for check in checks] == [(1, True), (2, True)]


def test_unicorn_takes_the_place_of_qemu(no_qemu):
    pytest.importorskip("unicorn")
    plan = planner.plan(cnn(), cpu="cortex-m4", effort=0.01)
    assert "Unicorn's cortex-m4" in plan.check()[0].subject
    with pytest.raises(planner.VerificationError, match="the processor faulted"):
        with_fault(plan, "  return net_rt_invoke", r"__builtin_trap();\g<0>").check()


@pytest.mark.parametrize(
    ("cpu", "advice"), [("cortex-m4", "pip install 'arenaplan[emulate]'"), ("cortex-m55", "install qemu-system-arm")]
)
def test_without_the_tools_the_line_opens_by_saying_so(run, no_qemu, monkeypatch, cpu, advice):
    monkeypatch.setattr(benches, "find_spec", lambda _: None)
    status, text, _ = run(saved("net.tflite", chain(1)), "--cpu", cpu, "--check")
    assert status == 0
    line = f"Checked the shipped {cpu} code did not run ({advice}). net: the --cpu generic code matches"
    assert line in " ".join(text.split())


def test_a_model_too_large_for_the_board_is_checked_here(monkeypatch):
    cpu = PROCESSORS["cortex-m4"]
    small = replace(cpu, emulation=replace(cpu.emulation, ram=cpu.emulation.ram[: 32 << 10]))
    monkeypatch.setattr(subjects, "board_bench", lambda _: benches.board_bench(small))
    assert "too little memory" in planner.plan(chain(1), cpu="cortex-m4").check()[0].why_not_shipped


RISCV = Architecture(
    "__riscv",
    "riscv64-unknown-elf-gcc",
    "riscv32-unknown-elf",
    "qemu-system-riscv32",
    ("UC_ARCH_RISCV", ("UC_MODE_RISCV32",)),
    "--specs=picolibc.specs",
)
OTHER_CORES = {
    "m0plus": Emulation(
        ARM,
        "-mcpu=cortex-m0plus -mthumb",
        "",
        "-M microbit -global nrf51-soc.sram-size=0x400000",
        "UC_CPU_ARM_CORTEX_M0",
        range(0x2000_0000, 0x2040_0000),
    ),
    "m33": Emulation(
        ARM,
        "-mcpu=cortex-m33 -mthumb -mfloat-abi=hard",
        "",
        "-M mps2-an505",
        "UC_CPU_ARM_CORTEX_M33",
        range(0x8000_0000, 0x8100_0000),
        0x1000_0000,
    ),
    "rv32": Emulation(
        RISCV,
        "-march=rv32imc -mabi=ilp32",
        "",
        "-M virt -bios none",
        "UC_CPU_RISCV32_SIFIVE_E31",
        range(0x8000_0000, 0x8400_0000),
    ),
}


@pytest.mark.parametrize("emulator", ["QEMU", "Unicorn"])
@pytest.mark.parametrize("core", OTHER_CORES)
def test_another_core_needs_only_its_data(monkeypatch, request, core, emulator):
    emulation = OTHER_CORES[core]
    require(emulation.architecture.gcc), require(emulation.architecture.qemu), pytest.importorskip("unicorn")
    if emulator == "Unicorn":
        request.getfixturevalue("no_qemu")
    monkeypatch.setattr(subjects, "board_bench", lambda cpu: benches.board_bench(replace(cpu, emulation=emulation)))
    [check] = planner.plan(chain(2)).check(timeout=20)
    assert (check.tensors, emulator in check.subject) == (2, True)
