"""The runtime's own functions of floats, against the same in double precision."""

import ctypes
import math

import numpy as np
import pytest

from planner.machine.catalogue import GENERIC
from targets.host import shared_library
from targets.library import kernels_for, runtime_files
from tests.support.runtime import write_runtime
from tests.support.toolchain import BOARDS, compile_objects, tool_output

EXACT = {"ceil": np.ceil, "floor": np.floor, "nearbyint": np.rint, "sqrt": np.sqrt, "fmod": np.fmod}
CLOSE = {"cos": np.cos, "sin": np.sin, "exp": np.exp, "expm1": np.expm1, "log": np.log, "tanh": np.tanh}
FUNCTIONS = EXACT | CLOSE | {"erfc": np.vectorize(math.erfc), "pow": np.float_power}
BINARY = ("fmod", "pow")
SPECIAL = [0, 0.5, 1, 1.5, 2, 2.5, 3, 1e-45, 88.7, 103, 2**23 + 1, 3e38, np.inf, np.nan]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Built without the host's square root, so that the portable one is tested."""
    files = runtime_files(["exp_float"], GENERIC, "net")
    loops = ['#include "net_rt_config.h"', '#include "net_rt_math.h"']
    for name in FUNCTIONS:
        call = f"ap_{name}f(x[n]{', y[n]' if name in BINARY else ''})"
        loops.append(f"void all_{name}(int n, float *x, float *y, float *out) {{ while (n--) out[n] = {call}; }}")
    path = tmp_path_factory.mktemp("maths") / "maths.so"
    path.write_bytes(shared_library(files | {"loops.c": "\n".join(loops).encode()}, ["-U__SSE__"]))
    return ctypes.CDLL(str(path))


def arguments():
    random, count = np.random.default_rng(1), 40_000
    special = np.array([*SPECIAL, *np.negative(SPECIAL)])
    anything = random.integers(0, 2**32, (2, count), np.uint32).view(np.float32)
    ordinary = [random.uniform(-limit, limit, (2, count)) for limit in (1, 10, 110)]
    near_one = [random.uniform(0.7, 1.4, count), random.uniform(-250, 250, count)]
    pairs = np.reshape(np.meshgrid(special, special), (2, -1))
    return np.hstack([pairs, anything, *ordinary, np.rint(ordinary[1]), near_one]).astype(np.float32)


@pytest.mark.parametrize("name", FUNCTIONS)
@np.errstate(all="ignore")
def test_a_function_is_within_its_bound(library, name):
    x, y = arguments()
    found = np.empty_like(x)
    getattr(library, f"all_{name}")(len(x), x.ctypes, y.ctypes, found.ctypes)
    true = FUNCTIONS[name](*np.array([x, y] if name in BINARY else [x], np.float64))
    nearest = true.astype(np.float32)
    finite, numbers = np.isfinite(nearest), ~np.isnan(nearest)
    np.testing.assert_array_equal(found[~finite], nearest[~finite])
    np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(nearest[numbers]))
    units = np.abs(found - nearest)[finite] / np.spacing(np.abs(nearest[finite]))
    assert units.max() <= (0 if name in EXACT else 8 if name == "erfc" else 4)


def test_no_kernel_brings_data_into_ram(tmp_path):
    board = BOARDS["cortex-m0"]
    objects = compile_objects(write_runtime(tmp_path, GENERIC), board)
    roots = [f"-Wl,--require-defined=net_rt_{kernel}" for kernel in kernels_for(GENERIC)]
    flags = [*board.flags.split(), "-nostartfiles", "-Wl,--gc-sections,--entry=net_rt_invoke"]
    tool_output("arm-none-eabi-gcc", *flags, *roots, *objects, "-o", tmp_path / "all")
    text, data, bss = tool_output("arm-none-eabi-size", tmp_path / "all").splitlines()[1].split()[:3]
    assert int(text) > 0
    assert (data, bss) == ("0", "0")
