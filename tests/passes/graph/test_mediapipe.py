import struct

import numpy as np
import pytest

import planner
from planner.ir.errors import InputError
from tests.support import Builder, assert_matches, random_inputs, run_plan
from tests.support.toolchain import BuildError
from tests.targets.python.scripts import loaded

NAME = "Convolution2DTransposeBias"
SAME, VALID = 1, 2


def model(options, weights, bias):
    b = Builder()
    x = b.input((1, 4, 6, 3), "float32")
    return b.build(b.custom(NAME, [x, weights, bias], (1, 1, 1, 1), options))


@pytest.mark.parametrize(("padding", "size"), [(SAME, (2, 3)), (SAME, (4, 5)), (VALID, (3, 4))])
@pytest.mark.parametrize("height", [4, 10])
def test_it_spreads_each_pixel_at_any_input_size(padding, size, height):
    rng = np.random.default_rng(0)
    weights, bias, x = (rng.normal(size=shape).astype(np.float32) for shape in ((2, *size, 3), 2, (1, height, 6, 3)))
    full = np.zeros((2 * height - 2 + size[0], 15 + size[1], 2), np.float32) + bias
    for row, column in np.ndindex(height, 6):
        spread = np.einsum("oyxi,i->yxo", weights, x[0, row, column])
        full[2 * row :, 3 * column :][: size[0], : size[1]] += spread
    if padding == SAME:
        full = full[(size[0] - 2) // 2 :, (size[1] - 3) // 2 :][: 2 * height, :18]
    file = model(struct.pack("<3i", padding, 3, 2), weights, bias)
    assert_matches(file, lambda x: [full], inputs=[[x]], input_shapes=[f"1x{height}x6x3"])


def doubling():
    return model(struct.pack("<3i", SAME, 2, 2), np.ones((2, 2, 2, 3), np.float32), [1.0, 2.0])


def test_tflite_micro_runs_the_planned_file():
    assert planner.plan(doubling(), target="tflite", cpu="host").check()


OWN = """
#include <stddef.h>
#include <stdint.h>

int net_custom_Convolution2DTransposeBias(const void *const *in, void *const *out, const uint8_t *options, size_t n) {
  *(float *)out[0] = *(const float *)in[0];
  return !options || !n;
}
"""


def test_a_function_for_it_is_refused(tmp_path):
    with pytest.raises(BuildError, match="net_custom_Convolution2DTransposeBias"):
        run_plan(planner.plan(doubling()), random_inputs(doubling()), extra_c=OWN)
    with pytest.raises(ValueError, match="--custom-op Convolution2DTransposeBias,plain"):
        loaded(planner.plan(doubling(), target="python"), tmp_path).Model(operators={NAME: print})


def test_a_declaration_keeps_the_users_function():
    assert_matches(doubling(), lambda x: [x.ravel()[:1]], extra_c=OWN, custom_ops=f"{NAME},plain")


def test_missing_options_are_refused():
    with pytest.raises(InputError, match="needs a padding"):
        planner.plan(model(b"", np.ones((2, 2, 2, 3), np.float32), [1.0, 2.0]))
