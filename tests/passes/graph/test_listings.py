"""Each graph pass on its smallest case, before and after."""

from textwrap import dedent

from passes.graph.fold_padding import fold_padding
from passes.graph.fold_spreads import fold_spreads
from passes.graph.fold_transposes import fold_transposes
from passes.graph.int8_io import int8_io
from passes.graph.simplify import simplify
from passes.graph.variables import resolve_variables
from passes.graph.walk import at_every_depth
from planner.frontends import load_bytes
from tests.support import Builder
from tests.support.stateful import assign, handle, read, repeat
from tests.support.weighted import transposed


def assert_rewrites(rewrite, model, listings):
    graph = load_bytes(model).graph
    assert f"{graph}\n\n{rewrite(graph)}" == dedent(listings).strip()


def padded_convolution(b, x):
    return b.conv(b.op("PAD", [x, [[0, 0], [1, 1], [1, 1], [0, 0]]], (1, 6, 6, 2)), 2, 3, padding="VALID")


def test_a_pad_folds_into_its_convolution():
    b = Builder()
    listings = """
        input %0: int8[1,4,4,2]
        %1: int8[1,6,6,2] = PAD(%0, const[4,2])
        %2: int8[1,4,4,2] = CONV_2D(%1, const[2,3,3,2], const[2])
        output %2

        input %0: int8[1,4,4,2]
        %1: int8[1,4,4,2] = CONV_2D(%0, const[2,3,3,2], const[2])
        output %1
    """
    assert_rewrites(fold_padding, b.build(padded_convolution(b, b.input((1, 4, 4, 2)))), listings)


def test_a_spread_along_a_line_becomes_channels():
    b = Builder()
    listings = """
        input %0: int8[1,1,7,4]
        %1: int8[1,1,14,3] = TRANSPOSE_CONV(const[4], const[3,1,4,4], %0, const[3])
        output %1

        input %0: int8[1,1,7,4]
        %1: int8[1,1,7,6] = CONV_2D(%0, const[6,1,3,4], const[6])
        %2: int8[1,1,14,3] = RESHAPE(%1)
        output %2
    """
    assert_rewrites(fold_spreads, b.build(transposed(b, b.input((1, 1, 7, 4)), 3, (1, 4), (1, 2))), listings)


def test_a_transposed_product_swaps_its_operands():
    b = Builder()
    product = b.op("BATCH_MATMUL", [b.input((2, 3), "float32"), b.input((3, 4), "float32")], (2, 4))
    listings = """
        input %0: float32[2,3], %1: float32[3,4]
        %2: float32[2,4] = BATCH_MATMUL(%0, %1)
        %3: float32[4,2] = TRANSPOSE(%2, const[2])
        output %3

        input %0: float32[2,3], %1: float32[3,4]
        %2: float32[4,2] = BATCH_MATMUL(%1, %0)
        output %2
    """
    assert_rewrites(fold_transposes, b.build(b.op("TRANSPOSE", [product, [1, 0]], (4, 2))), listings)


def test_float_edges_go():
    b = Builder()
    x = b.op("QUANTIZE", [b.input((4,), "float32")], b.tensor((4,), "int8", 0.5))
    listings = """
        input %0: float32[4]
        %1: int8[4] = QUANTIZE(%0)
        %2: int8[4] = RELU(%1)
        %3: float32[4] = DEQUANTIZE(%2)
        output %3

        input %0: int8[4]
        %1: int8[4] = RELU(%0)
        output %1
    """
    assert_rewrites(int8_io, b.build(b.op("DEQUANTIZE", [b.op("RELU", [x])], b.tensor((4,), "float32"))), listings)


def test_a_handle_becomes_its_variable():
    b = Builder()
    x, total = b.input((2,), "float32"), handle(b, "total")
    y = b.op("ADD", [read(b, total, x), x])
    assign(b, total, y)
    listings = """
        input %0: float32[2]
        %1: resource[] = VAR_HANDLE()
        %2: float32[2] = READ_VARIABLE(%1)
        %3: float32[2] = ADD(%2, %0)
        ASSIGN_VARIABLE(%1, %3)
        output %3

        input %0: float32[2]
        %2: float32[2] = READ_VARIABLE(%1)
        %3: float32[2] = ADD(%2, %0)
        ASSIGN_VARIABLE(%1, %3)
        output %3
    """
    assert_rewrites(resolve_variables, b.build(y), listings)


def test_the_window_of_a_delay_line_becomes_the_state():
    b = Builder()
    x, history = b.input((1, 1, 2)), handle(b, "history")
    window = b.op("CONCATENATION", [read(b, history, x, (1, 3, 2)), x], (1, 4, 2), axis=1)
    assign(b, history, b.op("SLICE", [window, [0, 1, 0], [1, 3, 2]], (1, 3, 2)))
    listings = """
        input %0: int8[1,1,2]
        %1: resource[] = VAR_HANDLE()
        %2: int8[1,3,2] = READ_VARIABLE(%1)
        %3: int8[1,4,2] = CONCATENATION(%2, %0)
        %4: int8[1,3,2] = SLICE(%3, const[3], const[3])
        ASSIGN_VARIABLE(%1, %4)
        %5: int8[1,4,2] = RELU(%3)
        output %5

        input %0: int8[1,1,2]
        ASSIGN_VARIABLE(%1, %0)
        %2: int8[1,4,2] = RELU(%1)
        output %2
    """
    assert_rewrites(resolve_variables, b.build(b.op("RELU", [window])), listings)


def nested_loops():
    b = Builder()

    def inner(g, x):
        return repeat(g, 2, [x], lambda h, y: [padded_convolution(h, y)])

    return simplify(load_bytes(b.build(*repeat(b, 2, [b.input((1, 4, 4, 2), "float32")], inner))).graph)


def test_a_pass_reaches_nested_subgraphs():
    graph = nested_loops()
    before, after = ([node.op for part in each.walk() for node in part.nodes] for each in (graph, fold_padding(graph)))
    assert "PAD" in before and after == [op for op in before if op != "PAD"]


def test_the_walk_goes_from_the_inside_out_and_keeps_what_is_unchanged():
    graph, seen = nested_loops(), []
    assert at_every_depth(lambda part: seen.append(part) or part)(graph) is graph
    condition, body = graph.nodes[-1].subgraphs
    assert seen == [condition, *body.nodes[-1].subgraphs, body, graph]
