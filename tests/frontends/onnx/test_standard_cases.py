"""Each operator passes the standard's own cases. `python -m tests.frontends.onnx.standard_cases` runs all of them."""

from collections import defaultdict
from contextlib import suppress

import planner
from planner.frontends.onnx.translate import SUPPORTED
from tests.frontends.onnx.standard_cases import cases, in_batches, readable, wrong_among

ONLY_ON_OTHER_FLOATS = {"Cast", "CastLike", "Einsum"}
"""Each of their cases has a port of a type that is refused."""


def test_every_operator_passes_its_first_and_its_last_case():
    by_kind = defaultdict(list)
    for case in cases():
        by_kind[case.kind].append(case)
    chosen = {}
    for own in by_kind.values():
        for order in (own, own[::-1]):
            for case in order:
                with suppress(planner.UnsupportedError):
                    chosen[case.name] = readable(case)
                    break
    assert {case.kind for case in chosen.values()} == {
        kind for kind in SUPPORTED if "." not in kind
    } - ONLY_ON_OTHER_FLOATS
    assert [case.name for batch in in_batches(list(chosen.values())) for case in wrong_among(batch)] == []
