"""The `plan` command. Only this package prints or exits, and it imports the compiler only when there is work to do."""

import argparse
import gc
import io
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from planner.cli.arguments import PLAN_OPTIONS, command_parser
from planner.cli.terminal import (
    BAD_INPUT,
    DOES_NOT_FIT,
    FITS,
    INTERRUPTED,
    OUR_FAULT,
    is_terminal,
    print_out,
    progress_line,
    shown,
)
from planner.interrupts import Watch, watched
from planner.ir.errors import PlanError, VerificationError


def command() -> int:
    """`main` in a process of its own, where collecting the libraries' many long-lived objects is wasted time."""
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    # A stream that the caller closed is None.
    sys.stdout, sys.stderr = (stream or io.TextIOWrapper(io.BytesIO()) for stream in (sys.stdout, sys.stderr))
    try:
        with watched() as ctrl_c:
            return _run(command_parser().parse_intermixed_args(arguments), ctrl_c)
    except PlanError as error:
        print(f"plan: {shown(str(error))}", file=sys.stderr)
        return OUR_FAULT if isinstance(error, VerificationError) else BAD_INPUT
    except KeyboardInterrupt:
        print("plan: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        print(f"plan: {shown(_fault(error))}", file=sys.stderr)
        return OUR_FAULT


def _fault(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
    return f"this is a fault in arenaplan; please report it with the model and the command: {cause}"


def _run(given: argparse.Namespace, ctrl_c: Watch) -> int:
    with progress_line(ctrl_c) as progress:
        from planner.pipeline.api import plan
        from planner.report import text, words
        from targets.c_text import checked_name

        name = None if given.name is None else checked_name(given.name)
        result = plan(given.models, progress=progress, **{option: getattr(given, option) for option in PLAN_OPTIONS})
        if result.summary.placement.interrupted:  # A buffer list keeps its best so far, and its report says so.
            ctrl_c.is_pressed = False
        wants_check = given.check or given.check_input or given.check_timeout is not None
        checks = result.check(given.check_input, given.check_timeout) if result.fits and wants_check else []
        summary = result.summary if given.json else result.with_savings()
        progress("writing")
        paths = result.write(given.folder if result.fits else None, name, given.report, given.dump)
    if given.json:
        import json

        print_out(json.dumps(result.to_json() | ({"checks": [vars(check) for check in checks]} if checks else {})))
    else:
        written = [_listing(paths, given.folder)] if given.folder else []
        written += [given.report] if given.report else []
        written += [f"each pass in {given.dump}"] if given.dump else []
        done = {"Checked": map(words.passed, checks), "Wrote": written}
        report = text.to_text(summary, is_terminal(sys.stdout) and not os.environ.get("NO_COLOR"), done)
        print_out(report if sys.stdout.encoding.lower().startswith("utf") else report.translate(text.TO_ASCII))
    return FITS if result.fits else DOES_NOT_FIT


def _listing(paths: Sequence[Path], folder: str) -> str:
    """The files that a user will open, by name, and a word for the rest."""
    if not paths:
        return f"nothing in {folder}"
    own = [path.name for path in paths if "_rt_" not in path.name] or [paths[0].name]
    runtime = " and the runtime" if len(own) < len(paths) else ""
    return f"{', '.join(own)}{runtime} in {folder}"
