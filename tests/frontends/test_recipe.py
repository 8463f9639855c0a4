"""tflchef recipes: syntax, defaults, fillers, subgraphs, sparsity and mistakes."""

import numpy as np
import pytest

from planner import InputError
from planner.frontends import load_bytes
from tests.support import assert_matches, run_litert

CONV = """
input: "x" output: "y"
operand { name: "x" type: FLOAT32 shape { dim: 1 dim: 5 dim: 4 dim: 2 } }
operand { name: "w" type: FLOAT32 shape { dim: 3 dim: 2 dim: 2 dim: 2 } filler { tag: "gaussian" arg: "0" arg: "1" } }
operand { name: "b" type: FLOAT32 shape { dim: 3 } filler { tag: "constant" arg: "0.5" } }
operand { name: "y" type: FLOAT32 shape { dim: 1 dim: 2 dim: 3 dim: 3 } }
operation { type: "Conv2D" input: "x" input: "w" input: "b" output: "y"
            conv2d_options { stride_h: 2 activation: RELU } }
"""


def cook(text):
    return load_bytes(text.encode(), "test.recipe")


def constant(fields):
    reader = 'output: "y" operand { name: "y" } operation { type: "Cast" input: "c" output: "y" }'
    return cook(f'{reader} operand {{ name: "c" {fields} }}').graph.nodes[0].input(0)


def filled(dtype, count, tag, *arguments):
    return constant(f'type: {dtype} shape {{ dim: {count} }} filler {{ tag: "{tag}" arg: {list(arguments)} }}').data


def test_a_recipe_runs_with_the_defaults_of_tflchef():
    model = cook(CONV)
    expected = {"padding": "VALID", "stride_h": 2, "stride_w": 1, "dilation_h_factor": 1}
    assert model.graph.nodes[0].options.items() >= (expected | {"fused_activation_function": "RELU"}).items()
    assert_matches(model.flatbuffer)


def test_all_of_the_text_syntax_means_the_same():
    other = """\ufeff# lists, brackets, separators, quotes, escapes, joined strings, other bases, enums by number\r
    operand: [<name: 'x', type: 0; shape: {dim: [1, 0x5, 04, 2]}>,
              {name: "\\x77" shape <dim: [3, 2] dim: [2, 2]> filler {tag: "gauss" 'ian' arg: ["0.0", "1e0"]}}]
    operand{name:"b" shape{dim:3}filler{tag:"constant" arg:".5"}}  # gather_options {\r
    operation { conv2d_options: { activation: 1, stride_h: 2 } type: "Conv2D" input: ["x", "w", "b"] output: "y" }
    operand { name: "y" shape { dim: [1, 2, 3, 3] } } output: ["y"]; input: "x"
    """
    assert cook(other).flatbuffer == cook(other.replace("\n", "\r")).flatbuffer == cook(CONV).flatbuffer


def test_a_filled_operand_is_no_input_and_an_empty_name_is_absent():
    graph = cook(CONV.replace('input: "b"', 'input: ""') + 'input: "w"').graph
    assert [tensor.name for tensor in graph.inputs] == ["x"]
    assert graph.nodes[0].inputs[2] is None


def test_quantisation_is_carried():
    tensor = constant(
        'type: INT8 shape { dim: [1, 2] } filler { tag: "constant" arg: "1" } '
        "quant { min: 0 max: 1 scale: [0.5, 0.25f] zero_point: [1, -2] quantized_dimension: 1 }"
    )
    assert vars(tensor.quantization) == {"scales": (0.5, 0.25), "zero_points": (1, -2), "axis": 1}


@pytest.mark.parametrize("dtype", ["FLOAT32", "FLOAT16", "INT4", "INT8", "UINT8", "INT16", "INT32", "INT64"])
def test_each_filler_fills_each_type(dtype):
    assert filled(dtype, 5, "explicit", "1", "7", "3").tolist() == [1, 7, 3, 0, 0]
    assert filled(dtype, 3, "constant", "6").tolist() == [6, 6, 6]
    drawn = filled(dtype, 4000, "gaussian", "4", "1").astype(float)
    assert drawn.mean() == pytest.approx(4 if "FLOAT" in dtype else 3.5, abs=0.06)
    assert drawn.std() == pytest.approx(1, abs=0.08)


def test_fillers_at_the_edges_of_their_types():
    assert filled("BOOL", 5, "explicit", "T", "false", "1", "0").tolist() == [True, False, True, False, False]
    assert filled("INT64", 1, "constant", str(2**63 - 1)).tolist() == [2**63 - 1]
    assert filled("FLOAT32", 2, "explicit", "-inf", "1e-3").tolist() == [-np.inf, np.float32(1e-3)]
    assert set(filled("INT8", 50, "gaussian", "0", "1e9").tolist()) == {-128, 127}
    assert constant('type: INT32 filler { tag: "explicit" arg: ["4", "5"] }').data.tolist() == [4, 5]


def test_two_gaussian_operands_differ():
    weights = cook(CONV.replace('"constant" arg: "0.5"', '"gaussian" arg: "0" arg: "1"')).graph.nodes[0]
    assert set(weights.constant(1).ravel()).isdisjoint(weights.constant(2))


SPARSE = {
    "made": 'filler { tag: "explicit" arg: ["0", "0", "1", "2", "0", "0", "0", "0", "3", "4"] } make_sparse: true',
    "in blocks": """filler { tag: "explicit" arg: ["1", "2", "3", "4"] } sparsity {
        traversal_order { dim: [0, 1, 2] } block_map { dim: 1 } dim_metadata { format: DENSE dense_size: 3 }
        dim_metadata {
            format: SPARSE_CSR array_segments { dim: [0, 1, 1, 2] type: INT32VEC } array_indices { dim: [1, 0] }
        }
        dim_metadata { format: DENSE dense_size: 2 } }""",
}


@pytest.mark.parametrize("fields", SPARSE.values(), ids=SPARSE)
def test_a_sparse_operand_is_what_litert_makes_of_it(fields):
    model = cook(f"""output: "dense"
        operand {{ name: "sparse" shape {{ dim: [3, 4] }} {fields} }}
        operand {{ name: "dense" shape {{ dim: [3, 4] }} }}
        operation {{ type: "Densify" input: "sparse" output: "dense" }}""")
    expected = [[0, 0, 1, 2], [0, 0, 0, 0], [3, 4, 0, 0]]
    assert model.graph.nodes[0].constant(0).tolist() == expected
    assert run_litert(model.flatbuffer, [[]])[0][0].tolist() == expected


def test_graphs_are_numbered_from_one():
    def branch(op):
        return f"""graph {{ input: "x" output: "y" operand {{ name: "x" }} operand {{ name: "y" }}
                   operation {{ type: "{op}" input: "x" output: "y" }} }}"""

    graph = cook(f"""{branch("Neg")} {branch("ReLU6")} input: ["c", "x"] output: "y"
        operand [{{ name: "c" type: BOOL }}, {{ name: "x" }}, {{ name: "y" }}]
        operation {{ type: "If" input: ["c", "x"] output: "y"
                     if_options {{ then_subgraph_index: 2 else_subgraph_index: 1 }} }}""").graph
    assert [subgraph.nodes[0].op for subgraph in graph.nodes[0].subgraphs] == ["RELU6", "NEG"]


MISTAKES = [
    ("stride_h", "stride_y", r'line 8, column \d+: .* no field named "stride_y"'),
    ("RELU }", "RELU7 }", "line 8, .*RELU7"),
    ('"Conv2D"', '"Conv4D"', "operation 0 'Conv4D' is no builtin operator"),
    ('"Conv2D"', '"Add"', "operation 0 'Add' cannot take conv2d_options"),
    ('input: "w"', 'input: "v"', "'v' is an input of operation 0 'Conv2D', but no operand has that name"),
    ('name: "b"', 'name: "w"', "two operands are named 'w'"),
    ('"x" output: "y"\n', '"x"\n', "the recipe has no output"),
    ('"0.5"', '"0,5"', "'0,5', which is not a number"),
    ('"constant" arg: "0.5"', '"explicit" arg: ["1", "2", "3", "4"]', "with 4 values; use 'explicit' with at most 3"),
    ('"constant"', '"uniform"', "the filler 'uniform'"),
    ('arg: "1"', 'arg: "-1"', "a deviation >= 0"),
    ('"b" type: FLOAT32', '"b" type: STRING', "the type STRING"),
    ('filler { tag: "constant" arg: "0.5" }', "", "'b' .* no producer and no values .*; correct the recipe$"),
    ('"b" output: "y"', '"y" output: "y"', "has a cycle .*; correct the recipe$"),
    ('"x" type: FLOAT32', '"x" type: INT4', "'x' .* only weights can be int4"),
    ('"y" type: FLOAT32', '"y" type: INT4', "'y' .* only weights can be int4"),
]


@pytest.mark.parametrize(("right", "wrong", "message"), MISTAKES, ids=[mistake[-1] for mistake in MISTAKES])
def test_a_mistake_is_named(right, wrong, message):
    with pytest.raises(InputError, match=message):
        cook(CONV.replace(right, wrong))


def test_a_value_outside_its_type_is_refused():
    with pytest.raises(InputError, match="'128'; use values from -128 to 127"):
        filled("INT8", 1, "explicit", "128")
