"""Weights, tables and hot kernels in linker sections of the user's own."""

import re

import pytest

import planner
from tests.support import BOARDS, check_plan
from tests.targets.c.test_devices import mixed

MACROS = '-DNET_TABLES_SECTION=".tables" -DNET_WEIGHTS_SECTION=".weights" -DNET_KERNELS_SECTION=".hot"'
SCRIPT = """
SECTIONS {
  .weights %#x : { *(.weights) }
  .tables %#x : { *(.tables) }
  .hot %#x : { *(.hot) }
}
net_distance = net_weights - net_tables;
"""
PLACES = {"cortex-m4": 0x2100_0000, "cortex-m55": 0x7000_0000}
"""Memory of QEMU's boards that nothing else uses, beyond the reach of a branch."""


@pytest.mark.parametrize(("board", "compiler", "order"), [("cortex-m4", "gcc", 1), ("cortex-m55", "clang", -1)])
def test_each_part_runs_from_its_own_section(board, compiler, order, tmp_path):
    """The weights may lie below the tables or above them."""
    plan = planner.plan(mixed(), cpu=BOARDS[board].cpu)
    script, listing = tmp_path / "sections.ld", tmp_path / "net.map"
    script.write_text(SCRIPT % tuple(PLACES[board] + (part << 20) for part in (0, 1, 2)[::order]))
    flags = [f"-T{script}", f"-Wl,-Map={listing}"]
    run = check_plan(plan, mixed(), board=board, compiler=compiler, optimize=f"-O2 {MACROS}", link_flags=flags, runs=1)
    sizes = {name: int(size, 16) for name, size in re.findall(r"(?m)^\.(\w+) +0x\w+ +(0x\w+)", listing.read_text())}
    assert sizes["weights"] == pytest.approx(plan.summary.flash["weights"], abs=48)
    assert sizes["tables"] == pytest.approx(plan.summary.flash["tables"], abs=16)
    assert sizes["hot"] > run.code_bytes / 4
