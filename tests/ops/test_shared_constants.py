"""Numbers that both the compiler and a kernel must know. If they drift apart, a kernel can overrun its stack."""

from planner.ir.graph import DType, Tensor
from planner.ir.limits import MAX_RANK
from planner.kernels.compact import nibbles
from planner.kernels.dsp import convolution as conv_dsp
from planner.kernels.helium import convolution as conv_m55
from planner.kernels.int8 import layer as conv_layer
from planner.kernels.movement.runs import BLOCK_BYTES
from planner.kernels.params import POINTER_BYTES, type_code
from planner.kernels.portable import convolution as conv_portable
from planner.kernels.recurrent import scaled_rows
from planner.kernels.reducing import pooling
from planner.kernels.reducing.lanes import CHUNK_LANES
from planner.kernels.reducing.reduction import NARROW_TERMS
from planner.kernels.weighted import general_walk
from planner.machine.runner import STEP_BITS
from planner.ops.elementwise import activations, arithmetic, complex_parts, logic
from planner.ops.numeric.stored import INTEGERS
from targets.declarations import constants
from targets.python.shipped.loader import DIVISION_BY_ZERO, NOT_READY


def members(prefix, enum):
    return {f"{prefix}{member.name}": member.value for member in enum}


OURS = {
    "AP_STACK_TAPS": conv_layer.STACK_TAPS,
    "AP_STACK_ROWS": conv_layer.STACK_ROWS,
    "AP_STACK_SCRATCH_BYTES": conv_layer.STACK_SCRATCH_BYTES,
    "AP_MAX_TILE": max(conv_dsp.TILE, conv_m55.MAX_TILE),
    "AP_MAX_LANES": conv_portable.HOST_LANES,
    "AP_POOL_ROWS_ON_STACK": pooling._ROWS_ON_STACK,
    "AP_NARROW_TERMS": NARROW_TERMS,
    "AP_POINTER_BYTES": POINTER_BYTES,
    "AP_LAYER_STACK_ROWS": general_walk.STACK_ROWS,
    "AP_LAYER_STACK_TAPS": general_walk.STACK_TAPS,
    "AP_SCALED_ROWS": scaled_rows.CHUNK,
    "AP_HYBRID_POINTER_BYTES": POINTER_BYTES,
    "AP_SUM_LANES": CHUNK_LANES,
    "AP_NOT_READY": NOT_READY,
    "AP_NIBBLE_LANES": nibbles.LANES,
    "AP_BLOCK_BYTES": BLOCK_BYTES,
    "AP_INDEX_AXES": MAX_RANK,
    "AP_STEP_BITS": STEP_BITS,
    "AP_DIVISION_BY_ZERO": DIVISION_BY_ZERO,
    **members("AP_LAYER_", general_walk.Form),
    **members("AP_ORDER_", logic.Standing),
    **members("AP_PART_", complex_parts.Part),
    **members("AP_POOL_", pooling._Kind),
    **members("AP_UNARY_", activations.FloatOperation),
    **members("AP_OPERATION_", arithmetic.Operation),
    **{f"AP_TYPE_{dtype.name}": type_code(Tensor("", dtype, ())) for dtype in (*INTEGERS, DType.FLOAT32, DType.BOOL)},
}


def test_the_compiler_agrees_with_the_headers():
    assert {name: constants().get(name) for name in OURS} == OURS
