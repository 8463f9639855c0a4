"""`--int8-io` leaves the integer model that lies between the float conversions."""

import pytest

import planner
from planner.ir.errors import InputError
from tests.support import Builder, check_plan


def network(float_edges):
    """One result is also read by a later layer."""
    b = Builder()
    if float_edges:
        x = b.op("QUANTIZE", [b.input((1, 8, 8, 3), "float32", name="image")], b.tensor((1, 8, 8, 3), "int8", 0.25, -3))
    else:
        x = b.input((1, 8, 8, 3), "int8", 0.25, -3)
    features = b.conv(x, 4, 3, scale=0.5, zero_point=7)
    results = [features, b.conv(features, 2, scale=0.125, zero_point=-9), x]
    if float_edges:
        results = [b.op("DEQUANTIZE", [y], b.tensor(y.shape, "float32", name=f"y{i}")) for i, y in enumerate(results)]
    return b.build(*results)


def test_ports_become_integers_and_report_their_scales():
    plan = planner.plan(network(float_edges=True), int8_io=True)
    report = plan.to_json()
    assert [(p["name"], p["dtype"], p["scale"], p["zero_point"]) for p in report["inputs"] + report["outputs"]] == [
        ("image", "int8", 0.25, -3),
        ("y0", "int8", 0.5, 7),
        ("y1", "int8", 0.125, -9),
        ("y2", "int8", 0.25, -3),
    ]
    check_plan(plan, network(float_edges=False))


def test_an_integer_model_is_left_alone():
    model = network(float_edges=False)
    assert planner.plan(model, int8_io=True).to_json()["inputs"] == planner.plan(model).to_json()["inputs"]


def test_a_float_model_is_refused():
    b = Builder()
    b.conv(b.input((1, 4, 4, 2), "float32", name="image"), 3)
    with pytest.raises(InputError, match=r"--int8-io finds no QUANTIZE.*'image'"):
        planner.plan(b.build(), int8_io=True)
