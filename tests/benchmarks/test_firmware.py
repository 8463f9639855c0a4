"""The firmware benchmarks, on a small model."""

import csv

import pytest

import planner
from benchmarks import firmware, kinds, layers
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
    model.with_name("broken.tflite").write_bytes(b"no model")
    options = ["--board", "cortex-m55", "--baseline", str(table), "--budgets", f"{table}:arena_bytes"]
    assert firmware.main([str(model.parent), *options]) == 1
    out, err = capsys.readouterr()
    row, mean = csv.DictReader(out.splitlines(), delimiter="\t")
    assert err.startswith("broken.tflite: ")
    assert int(row["arena"]) == planner.plan(model, cpu="cortex-m55", arena=4000).arena_bytes
    assert row["speed_ratio"] == mean["speed_ratio"] == f"{100000 / int(row['instructions']):.2f}"
    assert row["ram_ratio"] == f"{4500 / (int(row['arena']) + int(row['stack'])):.2f}"
    assert row["flash_ratio"] == f"{32000 / int(row['flash']):.2f}"


@pytest.mark.parametrize(
    ("kind", "m4", "m55"),
    [
        ("1x1, 64 to 64", 1.0, 0.2),
        ("3x3, 1 to 8", 4.3, 1.6),
        ("3x3, 32 to 32 in 4 groups", 1.7, 0.6),
        ("1x32 at stride 4, 1 to 16", 2.0, 1.1),
        ("depthwise 3x3, 3 to 24", 4.4, 1.4),
        ("depthwise 7x7 over a whole 7x7x64", 2.5, 1.1),
    ],
)
def test_no_kind_of_layer_falls_to_a_slow_kernel(kind, m4, m55):
    assert kinds.instructions_per_product(kind, "cortex-m4") < m4
    assert kinds.instructions_per_product(kind, "cortex-m55") < m55
