"""examples/pytorch, from the exported model to firmware under QEMU."""

import shutil
import sys

from tests.support.project import COMMAND, EXAMPLES, ROOT
from tests.support.toolchain import require, tool_output


def test_it_names_the_gesture(tmp_path, monkeypatch):
    for program in ("arm-none-eabi-gcc", "qemu-system-arm"):
        require(program)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("build"))
    plan = f"PLAN={sys.executable} -c '{COMMAND}'"
    printed = tool_output("make", plan, "run", cwd=tmp_path / "examples" / "pytorch", input="")
    assert "stayed the largest in 8 of 8" in " ".join(printed.split())
    assert "\ncircle, in an arena of " in printed
