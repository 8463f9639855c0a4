"""The firmware benchmarks, on a small model."""

import pytest

import planner
from benchmarks import firmware, kinds, layers
from benchmarks.tables import marks
from planner.machine.catalogue import PROCESSORS
from tests.support import Builder, check_plan


@pytest.fixture
def model(tmp_path):
    b = Builder()
    b.conv(b.depthwise(b.input((1, 12, 12, 8))), 4)
    (tmp_path / "small.tflite").write_bytes(b.build())
    return tmp_path / "small.tflite"


def test_the_steps_add_up_to_the_inference(model, capsys):
    layers.main([str(model), "--cpu", "cortex-m55"])
    _, first, second, *_, total, _, _ = capsys.readouterr().out.splitlines()
    assert [first.split()[1], second.split()[1]] == ["DEPTHWISE_CONV_2D", "CONV_2D"]
    whole = check_plan(planner.plan(model, cpu="cortex-m55"), model.read_bytes(), board="cortex-m55").instructions
    assert int(total.split()[0].replace(",", "")) == pytest.approx(whole, 0.03)


def test_firmware_is_compared_with_the_fastest_baseline_for_its_processor(model, capsys):
    table = model.with_name("peer.tsv")
    table.write_text(
        "name cpu arena_bytes stack_bytes flash_code_bytes model_bytes instructions\n"
        "small cortex-m55 4000 500 30000 2000 900000\n"
        "small cortex-m55 4000 500 30000 2000 100000\n"
        "small cortex-m4 4000 500 30000 2000 5\n".replace(" ", "\t")
    )
    cycles, page = model.with_name("cycles.tsv"), model.with_name("page.md")
    cycles.write_text("name\tcpu\tcmsis\trecord\nsmall\tcortex-m55\t70000\t\n")
    page.write_text("Before\n{}\nold\n{}\nAfter\n".format(*marks("firmware")))
    options = ["--board", "cortex-m55", "--baseline", str(table), "--cycles", str(cycles), "--into", str(page)]
    assert firmware.main([str(model.parent), *options, "--budgets", f"{table}:arena_bytes"]) == 0
    out = capsys.readouterr().out
    assert page.read_text() == "Before\n{}\n\n{out}\n{}\nAfter\n".format(*marks("firmware"), out=out)
    names, _, row, mean = ([cell.strip(" x").replace(",", "") for cell in line.split("|")] for line in out.splitlines())
    row, mean = (dict(zip(names, each, strict=True)) for each in (row, mean))
    assert int(row["Arena"]) == planner.plan(model, cpu="cortex-m55", arena=4000).arena_bytes
    assert row["CMSIS-NN cycles"] == mean["CMSIS-NN cycles"] == f"{70000 / int(row['Cycles']):.2f}"
    assert row["RAM ratio"] == f"{4500 / (int(row['Arena']) + int(row['Stack'])):.2f}"
    assert row["Flash ratio"] == f"{32000 / int(row['Flash']):.2f}"
    assert "Record cycles" not in row


def test_a_broken_model_is_named(tmp_path, capsys):
    (tmp_path / "broken.tflite").write_bytes(b"no model")
    assert firmware.main([str(tmp_path)]) == 1
    assert capsys.readouterr().err.startswith("broken.tflite: ")


@pytest.mark.parametrize(
    ("kind", "m4", "m55"),
    [
        ("1x1, 64 to 64", 1.2, 0.21),
        ("3x3, 1 to 8", 3.4, 2.1),
        ("3x3, 32 to 32 in 4 groups", 2.9, 0.9),
        ("1x32 at stride 4, 1 to 16", 3.1, 1.2),
        ("depthwise 3x3, 3 to 24", 3.7, 1.45),
        ("depthwise 7x7 over a whole 7x7x64", 4.7, 1.2),
    ],
)
def test_no_kind_of_layer_falls_to_a_slow_kernel(kind, m4, m55):
    """In modelled cycles a product."""
    for cpu, limit in (("cortex-m4", m4), ("cortex-m55", m55)):
        assert PROCESSORS[cpu].cycles(kinds.usage_per_product(kind, cpu)) < limit
