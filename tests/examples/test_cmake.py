"""examples/cmake, built for real."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.support import Builder, run_tflm
from tests.support.project import COMMAND, ROOT
from tests.support.samples import chain
from tests.support.toolchain import require

SAMPLE = np.arange(-32, 32, dtype=np.int8).reshape(1, 8, 8, 1)


def model(seed, side=8, pools=False):
    b = Builder(seed)
    x = b.conv(b.input((1, side, side, 1)), 4, 3)
    return b.build(b.dense(b.pool(x) if pools else x, 3))


@pytest.fixture
def project(tmp_path, monkeypatch):
    require("cmake")
    command = tmp_path / "bin" / "plan"
    command.parent.mkdir()
    command.write_text(f"#!{sys.executable}\n{COMMAND}\n")
    command.chmod(0o755)
    monkeypatch.setenv("PATH", str(command.parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    folder = shutil.copytree(ROOT / "examples/cmake", tmp_path / "my project", ignore=shutil.ignore_patterns("build"))
    monkeypatch.chdir(folder)
    return folder


def call(*words, status=0):
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert bool(done.returncode) == bool(status), done.stdout
    return done.stdout


@pytest.mark.parametrize(("generator", "tool"), [("Ninja", "ninja"), ("Unix Makefiles", "make")])
def test_the_build_follows_the_model_and_the_budget(project, generator, tool):
    def build(file=None, status=0):
        if file:
            (project / "a (1).tflite").write_bytes(file)
        return call("cmake", "--build", "build", status=status)

    def assert_runs(file):
        scores = run_tflm(file, [[SAMPLE]])[0][0].ravel().tolist()
        assert [int(word) for word in call("build/classify", "sample").split()[:3]] == scores

    require(tool)
    (project / "sample").write_bytes(SAMPLE.tobytes())
    call("cmake", "-B", "build", "-G", generator, "-DMODEL=a (1).tflite", "-DARENA=1k", "-DCMAKE_C_FLAGS=-Wall -Werror")
    assert " of 1,024 bytes" in build(model(0, pools=True))
    assert_runs(model(0, pools=True))
    assert not {"Planning", "Building"} & set(build().split())

    build(model(1))
    assert_runs(model(1))
    assert not list(project.glob("build/*/plan/*pool*"))
    assert build(model(2)).count("Building") <= 2, "new weights recompile no kernel"
    assert_runs(model(2))

    assert "does not fit" in build(model(2, side=40), status=1)
    assert "The inputs alone take 1,600 bytes" in build(status=1)
    build(model(2))
    call("cmake", "-B", "build", "-DARENA=2k")
    assert " of 2,048 bytes" in build()


def test_several_models_and_other_targets_make_libraries_too(project):
    for name in ("wake", "command"):
        (project / f"{name}.tflite").write_bytes(chain(len(name)))
    text = (project / "CMakeLists.txt").read_text().split("arenaplan_add_model")[0]
    (project / "CMakeLists.txt").write_text(f"""{text}
        arenaplan_add_model(net MODELS wake.tflite command.tflite FLASH 256k CPU generic OPTIONS --keep-inputs)
        arenaplan_add_model(stock MODELS wake.tflite OPTIONS --target tflite)
        add_executable(both both.c)
        target_link_libraries(both net stock)""")
    (project / "both.c").write_text("""#include "net.h"
        #include "stock.h"
        static uint8_t arena[NET_ARENA_SIZE] __attribute__((aligned(16)));
        int main(void) { return net_wake_invoke(arena) || net_command_invoke(arena) || stock_model[4] != 'T'; }""")
    call("cmake", "-B", "build")
    call("cmake", "--build", "build")
    call("build/both")


def test_the_processor_is_that_of_the_compiler_and_its_flags(project):
    """Each library gets its flags from a target that is linked after the model is added."""
    flags = {
        "cortex-m0plus": "-mcpu=cortex-m0",
        "cortex-m3": "-mcpu=cortex-m33+nodsp",
        "cortex-m4": "-mcpu=cortex-m4 -flto",
        "cortex-m7": "-mcpu=cortex-m7 -mfloat-abi=hard",
        "cortex-m33": "-mcpu=cortex-m55 -mfloat-abi=soft",
        "cortex-m55": "-mcpu=cortex-m55 -mfloat-abi=hard",
        "generic": "-mcpu=cortex-m4 -mno-unaligned-access",
    }
    (project / "net.tflite").write_bytes(model(0))
    lines = [(project / "CMakeLists.txt").read_text().split("arenaplan_add_model")[0]]
    for number, own in enumerate(flags.values()):
        lines += [f"arenaplan_add_model(net{number} MODELS net.tflite)", f"add_library(board{number} INTERFACE)"]
        lines += [f"target_compile_options(board{number} INTERFACE -mthumb {own})"]
        lines += [f"target_link_libraries(net{number} PRIVATE board{number})"]
    (project / "CMakeLists.txt").write_text("\n".join(lines))
    cross = f"-DCMAKE_C_COMPILER={require('arm-none-eabi-gcc')}", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"
    call("cmake", "-B", "build", "-DCMAKE_SYSTEM_NAME=Generic", *cross)
    for number, cpu in enumerate(flags):
        assert f" c, {cpu}\n" in call("cmake", "--build", "build", "--target", f"net{number}_plan")
