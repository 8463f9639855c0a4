"""What is learnt of the schema, against the schema's own text."""

import pytest

from planner import schema


@pytest.mark.parametrize(
    ("table", "name", "expected"),
    [
        ("Conv2DOptions", "padding", (0, "int8", False, "Padding")),
        ("SoftmaxOptions", "beta", (0, "float32", False, None)),
        ("ResizeBilinearOptions", "align_corners", (2, "bool", False, None)),  # after two deprecated fields
        ("QuantizationParameters", "zero_point", (3, "int64", True, None)),
        ("Operator", "mutating_variable_inputs", (7, "bool", True, None)),
        ("Tensor", "name", (3, None, False, None)),
        ("Model", "subgraphs", (2, None, True, None)),
    ],
)
def test_a_field_has_its_slot_and_type(table, name, expected):
    (field,) = (field for field in schema.fields(table) if field.name == name)
    assert (field.slot, field.scalar, field.is_vector, field.enum) == expected
