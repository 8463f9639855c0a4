"""Each tensor leads to the regions of the map that hold it."""

import pytest

import planner
from planner.report.page import to_html
from planner.report.timeline import Timeline
from tests.passes.schedule.test_loops import floating, model, strided, wavenet
from tests.support.samples import cnn


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (cnn(), {}),
        (cnn(), {"target": "tflite"}),
        *((model(kind, 19_200), {"feed_rows": True}) for kind in (wavenet, floating, strided)),
    ],
    ids=["rows", "tflite", "wavenet", "floating", "strided"],
)
def test_a_tensor_s_owner_holds_bytes_while_it_lives(source, options):
    summary = planner.plan(source, **options).summary
    regions = Timeline(summary).regions
    for use in summary.tensors:
        own = [region for region in regions if region.owner == use.owner]
        assert any(region.lower < use.upper and use.lower < region.upper for region in own), use
        assert use.offset is None or any(0 <= use.offset - region.offset < region.size for region in own), use
    assert to_html(summary)
