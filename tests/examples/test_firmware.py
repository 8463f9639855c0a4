"""examples/firmware, built with Make and run under QEMU."""

import re
import shutil
import subprocess
import sys

import pytest

import planner
from tests.support import Builder
from tests.support.project import COMMAND, ROOT
from tests.support.toolchain import require, tool_output

PLAN = f"{sys.executable} -c '{COMMAND}'"


@pytest.fixture
def project(tmp_path, monkeypatch):
    for program in ("make", "arm-none-eabi-gcc", "qemu-system-arm"):
        require(program)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("build"))
    return tmp_path / "examples" / "firmware"


def make(project, *words):
    command = ["make", f"PLAN={PLAN}", *words]
    return subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)


def test_it_classifies_a_digit_and_plans_only_when_it_must(project):
    first = make(project, "run")
    assert first.returncode == 0, first.stderr
    assert "\nclass 7 " in first.stdout
    assert "no cycle counter" in first.stdout
    sections = tool_output("arm-none-eabi-size", "-A", project / "build" / "firmware.elf").split()
    assert f"in an arena of {sections[sections.index('.arena') + 1]} bytes" in first.stdout

    again = make(project).stdout
    assert "--arena" not in again
    assert "gcc" not in again

    helium = make(project, "run", "CPU=cortex-m55", "SAMPLE=../digit_4.raw")
    assert "\nclass 4 " in helium.stdout, helium.stderr
    assert not list(project.glob("build/model/*m4*"))


def test_it_prints_the_cycles_of_a_board_that_counts_them(project):
    """QEMU has no such counter, so the board's own timer and a word of RAM stand in for its registers."""
    board = project / "board.c"
    board.write_text(board.read_text().replace("0xE0001004", "0x40028018").replace("0xE0001000", "0x20100000"))
    output = make(project, "run").stdout
    assert re.search(r"\n[1-9]\d+ cycles\n", output)
    rows = [line.split() for line in output.partition("estimate  layer\n")[2].splitlines()]
    summary = planner.plan(ROOT / "examples" / "digits.tflite", arena="16k", cpu="cortex-m4").summary
    assert [(int(row[2]), row[3]) for row in rows] == [(layer.cycles, layer.op) for layer in summary.layers]
    assert sum(int(row[0]) for row in rows) == sum(step.calls for step in summary.steps)
    assert any(int(row[1]) for row in rows)


def test_a_changed_model_is_planned_again_and_must_fit(project):
    def write_model(side, answer):
        b = Builder()
        x = b.input((1, side, side, 1))
        b.dense(x, 3, weights=0, bias=[10**6 * (i == answer) for i in range(3)])
        (project.parent / "digits.tflite").write_bytes(b.build())

    for answer in (1, 2):
        write_model(64, answer)
        assert f"\nclass {answer} " in make(project, "run").stdout

    write_model(200, 0)
    for _ in range(2):
        failed = make(project, "run")
        assert failed.returncode != 0
        assert "budget" in failed.stdout + failed.stderr
        assert "\nclass " not in failed.stdout
