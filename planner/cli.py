"""The `plan` command. Only this module prints or exits."""

import argparse
import sys
from collections.abc import Sequence

from planner.ir.errors import PlanError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="plan", description="Plan a model into one fixed arena.", allow_abbrev=False)
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL")
    add("--arena", metavar="SIZE")
    add("--target", default="c")
    add("--cpu")
    add("-o", dest="folder", metavar="DIR")
    add("--name")
    add("--json", action="store_true")
    add("--solver", default="auto")
    add("--effort", type=float, default=1.0)
    add("--kernels")
    add("--custom-op-bytes", metavar="SIZE")
    add("--input-shape", action="append", default=[], metavar="[NAME=]SHAPE")
    add("--keep-inputs", action="store_true")
    add("--feed-rows", action="store_true")
    add("--int8-io", action="store_true")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_intermixed_args(arguments)
    try:
        return _run(given)
    except PlanError as error:
        print(f"plan: {error}", file=sys.stderr)
        return 2


def _run(given: argparse.Namespace) -> int:
    import json

    from planner.pipeline.api import plan
    from planner.pipeline.settings import parse_shape
    from planner.report.text import to_text

    passed = ("arena", "target", "cpu", "solver", "effort", "kernels", "custom_op_bytes", "keep_inputs", "feed_rows")
    result = plan(
        given.models,
        input_shapes=[parse_shape(text) for text in given.input_shape],
        int8_io=given.int8_io,
        **{name: getattr(given, name) for name in passed},
    )
    if given.folder is not None and result.fits:
        result.write(given.folder, given.name)
    print(json.dumps(result.to_json()) if given.json else to_text(result.summary))
    return 0 if result.fits else 1
