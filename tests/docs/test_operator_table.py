"""docs/operators.md against the definitions."""

from docs.operator_table import PAGE, TFLITE_MICRO, generated
from planner.ops import definitions


def test_the_page_shows_the_current_definitions():
    assert generated() in PAGE.read_text(), "run: python -m docs.operator_table"


def test_every_operator_of_tflite_micro_is_defined():
    assert [name for name in TFLITE_MICRO if name not in definitions()] == []


def test_every_kernel_states_its_types():
    assert [op.name for op in definitions().values() if not op.always_folds and not op.types] == []
