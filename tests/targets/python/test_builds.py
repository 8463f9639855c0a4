"""The host's compiler, and the files that a MicroPython firmware is built from."""

import json
import re
import sys
from pathlib import Path

import pytest

import planner
from planner.ir.errors import InputError, UnsupportedError
from targets import host
from targets.image import build_image
from tests.support import BOARDS, random_inputs, run_tflm
from tests.support.toolchain import compile_objects, require, tool_output
from tests.targets.python.scripts import as_bytes, run, running_total, small_network, write


def test_cc_names_the_compiler_and_its_flags(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", f"{require('clang')} -Wall -Wextra -Werror")
    model = small_network()
    write(model, tmp_path)
    assert b"clang version" in (tmp_path / "net_rt_library.so").read_bytes()
    inputs = random_inputs(model, 1)
    outputs = run("cpython", tmp_path, "result = [infer(net.Model(), values)]", values=as_bytes(inputs)[0])
    assert outputs == as_bytes(run_tflm(model, inputs))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("no-such-cc", "no such program"),
        ("cc 'open", "not a command"),
        ("false", "could not build"),
        ("true", "could not"),
    ],
)
def test_a_wrong_cc_is_named_and_nothing_is_written(tmp_path, monkeypatch, given, words):
    monkeypatch.setenv("CC", given)
    with pytest.raises(UnsupportedError, match=words):
        planner.plan(running_total(), target="python").write(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_without_cc_zig_is_used_or_asked_for(tmp_path, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    with pytest.raises(UnsupportedError, match=r"install GCC or Clang.*arenaplan\[zig\]"):
        host.compiler()
    (tmp_path / "extra" / "ziglang").mkdir(parents=True)
    sys.path.append(str(tmp_path / "extra"))
    assert host.compiler()[:4] == [sys.executable, "-m", "ziglang", "cc"]


@pytest.mark.parametrize("name", ["manifest", "network", "ffi"])
def test_a_name_that_another_module_has_is_refused(name):
    with pytest.raises(InputError, match="--name"):
        planner.plan(running_total(), target="python", cpu="generic").files(name)


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    folder = tmp_path_factory.mktemp("module")
    write(small_network(), folder, cpu="cortex-m4")
    return folder


def library_sources(folder) -> list[Path]:
    return sorted(set(folder.glob("*.c")) - {folder / "net_rt_module.c"})


def test_a_boards_image_is_aligned_in_flash_and_is_the_c_targets_data(module):
    board = BOARDS["cortex-m4"]
    objects = compile_objects(library_sources(module), board)
    assert tool_output(f"{board.prefix}size", "-t", *objects).splitlines()[-1].split()[1:3] == ["0", "0"]
    (models,) = (path for path in objects if path.stem.endswith("net_rt_models"))
    assert re.search(r"\.rodata\.image_0 .* 2\*\*4\n", tool_output(f"{board.prefix}objdump", "-h", models))
    plan = planner.plan(small_network(), cpu="cortex-m4")
    assert build_image(plan.executables[0]).data in models.read_bytes()


def test_make_finds_every_source_and_optimises_the_kernels(module):
    rules = f"USERMOD_DIR := {module}\ninclude {module}/micropython.mk\n"
    rules += "all: $(SRC_USERMOD_C:.c=.o) $(SRC_USERMOD_LIB_C:.c=.o)\n%.o: %.c\n\t@echo $< $(CFLAGS)\n"
    assert tool_output("make", "-s", "-f", "-", "all", input=rules).splitlines() == [
        str(module / "net_rt_module.c"),
        *(f"{source} -O2 -ffp-contract=off" for source in library_sources(module)),
    ]


def test_cmake_finds_every_source_and_optimises_the_kernels(module, tmp_path):
    lines = ["cmake_minimum_required(VERSION 3.13)", "project(firmware C)", "add_library(usermod INTERFACE)"]
    lines += [f'include("{module}/micropython.cmake")', "add_executable(firmware)"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join([*lines, "target_link_libraries(firmware usermod)"]))
    require("make"), require("cc")
    tool_output("cmake", "-DCMAKE_EXPORT_COMPILE_COMMANDS=1", ".", cwd=tmp_path)
    commands = json.loads((tmp_path / "compile_commands.json").read_text())
    optimised = {Path(entry["file"]): "-O2 -ffp-contract=off" in entry["command"] for entry in commands}
    assert optimised == dict.fromkeys(library_sources(module), True) | {module / "net_rt_module.c": False}


def test_the_manifest_freezes_a_loader_that_asks_for_its_module(module):
    frozen = []
    exec((module / "manifest.py").read_text(), {"module": frozen.append})
    assert frozen == ["net.py"]
    fault = run("micropython", module, "result = fault(net.Model)")
    assert fault.startswith("ImportError: this interpreter lacks the C module net_rt_module")
