"""A damaged ONNX file is refused with an InputError, or else planned into C that stays inside its arena."""

from contextlib import suppress
from functools import cache
from random import Random

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, numpy_helper

import planner
from planner.frontends import load_bytes
from planner.frontends.onnx.translate import SUPPORTED
from tests.frontends.mutations import damage_bytes
from tests.frontends.onnx.models import AMPLE, Net
from tests.frontends.onnx.random_models import quantized, random_model
from tests.support import InvokeError, run_plan

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

_INTEGERS = (0, 1, 2, 3, 5, -1, -2, -5, 64, 40_000, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63))
_FLOATS = (0.0, -1.0, 0.3, 1e-30, 1e30, float("inf"), float("nan"))
RUNNABLE_BYTES = 100_000
PLANNED = 3


def _sequences() -> bytes:
    net = Net()
    x = net.input([4, 2, 3])
    y = net.LSTM(x, net.random(2, 8, 3), net.random(2, 8, 2), direction="bidirectional", hidden_size=2)
    y = net.Reshape(net.Transpose(y, perm=[0, 2, 1, 3]), net.Concat(net.Slice(net.Shape(x), [0], [2]), [-1], axis=0))
    y = net.LayerNormalization(net.GRU(y, net.random(1, 9, 4), net.random(1, 9, 3), hidden_size=3), net.random(3))
    first, second = net.Split(net.Tile(net.Squeeze(y, [1]), [1, 1, 2]), [2, 4], axis=2, outputs=2)
    return net.build(net.ScatterND(first, [[1], [2]], net.Gather(first, [0, -1])), net.ArgMax(second, axis=1))


@cache
def specimens() -> dict[str, bytes]:
    forms = {form: quantized(random_model(seed, 5), form) for seed, form in enumerate(("qdq_s8", "qoperator"))}
    return {"float": random_model(6, 6), "sequences": _sequences(), **forms}


def damage_fields(data: bytes, random: Random) -> bytes:
    """One or two changes that leave it a well-formed protobuf."""
    model = onnx.load_model_from_string(data)
    for _ in range(random.randint(1, 2)):
        random.choice((_damage_node, _damage_attribute, _damage_constant, _damage_port))(model, random)
    return model.SerializeToString()


def _damage_node(model, random):
    node = random.choice(model.graph.node)
    names = ["", *(name for each in model.graph.node for name in each.input)]
    match random.randrange(4):
        case 0:
            node.domain, _, node.op_type = random.choice(sorted(SUPPORTED)).rpartition(".")
            del node.attribute[: random.choice((0, len(node.attribute)))]
        case 1 if node.input:
            node.input[random.randrange(len(node.input))] = random.choice(names)
        case 2:
            del node.input[random.randrange(3) :]
        case _:
            random.choice((node.input, node.output)).append(random.choice(names))


def _damage_attribute(model, random):
    attribute = random.choice([attribute for node in model.graph.node for attribute in node.attribute])
    attribute.i, attribute.f = random.choice(_INTEGERS), random.choice(_FLOATS)
    if attribute.ints:
        attribute.ints[random.randrange(len(attribute.ints))] = random.choice(_INTEGERS)
    if random.random() < 0.2:
        attribute.type = random.choice(AttributeProto.AttributeType.values())


def _damage_constant(model, random):
    tensor = random.choice(model.graph.initializer)
    if random.random() < 0.1:
        tensor.data_type = random.randrange(30)
    elif random.random() < 0.1:
        tensor.dims.append(random.choice(_INTEGERS))
    else:
        with np.errstate(all="ignore"), suppress(ValueError, TypeError, KeyError, IndexError, MemoryError):  # twice hit
            values = numpy_helper.to_array(tensor).copy()
            value = random.choice(_FLOATS if values.dtype.kind == "f" else _INTEGERS)
            values.reshape(-1)[random.randrange(values.size)] = np.array(value).astype(values.dtype)
            shaped = random.choice((values, values, values, values.ravel(), values.ravel()[:0], values.T))
            tensor.CopyFrom(numpy_helper.from_array(shaped, tensor.name))


def _damage_port(model, random):
    stated = model.graph.input[0].type.tensor_type
    if random.random() < 0.2:
        stated.elem_type = random.randrange(30)
    elif random.random() < 0.2:
        model.opset_import[0].version = random.randrange(40)
    else:
        random.choice(stated.shape.dim).dim_value = random.choice(_INTEGERS)


def accepted(damage, name, copies) -> list:
    """The damaged copies that are not refused. Any other exception fails the test."""
    models = []
    for seed in range(copies):
        with suppress(planner.InputError):
            models.append(load_bytes(damage(specimens()[name], Random(f"{name} {seed}")), "net.onnx"))
    assert 0 < len(models) < copies, "the damage should be neither always fatal nor always harmless"
    return models


def _is_small(model) -> bool:
    """A damaged size can leave a valid model that takes long to plan."""
    return all(tensor.size_bytes < RUNNABLE_BYTES for tensor in model.graph.tensors)


@pytest.mark.parametrize("name", ["float", "sequences", "qdq_s8", "qoperator"])
def test_damaged_fields(name):
    plans = []
    for model in [*filter(_is_small, accepted(damage_fields, name, 60))][:PLANNED]:
        with suppress(planner.InputError):
            plans.append(planner.plan(model, arena=AMPLE))
    rng = np.random.default_rng(0)
    noise = [rng.integers(2, size=port["size_bytes"], dtype=np.uint8) for port in plans[-1].to_json()["inputs"]]
    with suppress(InvokeError):
        run_plan(plans[-1], [noise])


@pytest.mark.parametrize("name", ["sequences", "qoperator"])
def test_damaged_bytes(name):
    accepted(damage_bytes, name, 60)
