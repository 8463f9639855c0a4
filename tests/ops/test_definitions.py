"""Each operator is written once, has a way to run, and is all that passes ask about its options."""

import ast

import pytest

from planner.kernels import lowerings
from planner.ops import definitions, family_modules
from tests.support.project import ROOT

PASS_FOLDERS = ("passes", "planner/tflm", "planner/pipeline")
MAPPING_METHODS = {"get", "items", "keys", "values", "copy"}


def is_options(code):
    return isinstance(code, ast.Attribute) and code.attr == "options"


def touches_options(code):
    """Whether it reads a node's table, or gives a node one."""
    match code:
        case ast.Attribute(attr="options", value=ast.Name(id="node")):
            return True
        case ast.Subscript(value=table) | ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[table]):
            return is_options(table)
        case ast.Attribute(value=table, attr=method):
            return is_options(table) and method in MAPPING_METHODS
        case ast.Dict(values=values) | ast.Call(func=ast.Name(id="dict"), args=values):
            return any(map(is_options, values))
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return is_options(left) or is_options(right)
        case ast.Call(func=ast.Name(id="Node"), args=args, keywords=keywords):
            return len(args) > 3 or any(keyword.arg == "options" for keyword in keywords)
        case ast.keyword(arg="options", value=ast.Dict()):
            return True
    return False


def offending_lines(source):
    return sorted({code.lineno for code in ast.walk(ast.parse(source)) if touches_options(code)})


def test_no_pass_touches_a_nodes_options():
    paths = [path for folder in PASS_FOLDERS for path in (ROOT / folder).rglob("*.py")]
    assert paths
    assert [f"{path}:{line}" for path in paths for line in offending_lines(path.read_text())] == []


@pytest.mark.parametrize(
    "source",
    [
        "use(node.options)",
        "conv.options['padding']",
        "conv.options.get('padding')",
        "'padding' in conv.options",
        "{**conv.options}",
        "conv.options | more",
        "replace(conv, options={})",
        "Node('PACK', inputs, outputs, table)",
    ],
)
def test_each_way_to_touch_them_is_seen(source):
    assert offending_lines(source) == [1]


def test_an_operator_has_a_lowering_unless_it_always_folds():
    assert set(lowerings()) == {op.name for op in definitions().values() if not op.always_folds}


def test_no_operator_is_registered_twice():
    defined = [op for module in family_modules("planner.ops") for op in getattr(module, "OPS", ())]
    lowered = [name for module in family_modules("planner.kernels") for name in getattr(module, "LOWERINGS", ())]
    assert (len(defined), len(lowered)) == (len(definitions()), len(lowerings()))
