"""The `plan` command. Only this module prints or exits, and it imports the compiler only when there is work to do."""

import argparse
import gc
import io
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TextIO

from planner.interrupts import Watch, watched
from planner.ir.errors import PlanError, VerificationError
from planner.machine.catalogue import EXAMPLE, choices

FITS, DOES_NOT_FIT, BAD_INPUT, OUR_FAULT, INTERRUPTED = 0, 1, 2, 3, 130
QUIET_SECONDS = 1.0
"""Progress shows only after this long."""

_PLAN_OPTIONS = (
    *("arena", "flash", "target", "cpu", "mhz", "step_cycles", "solver", "effort", "kernels", "custom_op_bytes"),
    *("pins", "align_ports", "flash_waits", "custom_ops"),
    *("input_shapes", "keep_inputs", "feed_rows", "int8_io", "quantize", "channels_last", "hop", "time_axis"),
    "signatures",
)

_ABOUT = """\
Plan a TensorFlow Lite or ONNX model into one small, fixed arena, and emit code
that runs in it. MODEL is a .tflite or .onnx file, a C array of a .tflite, a
tflchef .recipe or a .csv list of buffers. Several models share one arena."""

_EXAMPLES = f"""\
examples:
  plan model.tflite                                 how little RAM will do?
  plan model.tflite --arena 64k --report map.html   does it fit, and where?
  plan model.tflite --cpu {EXAMPLE} -o out --check  C for firmware, checked
  plan model.tflite --target tflite -o out          a model for TFLite Micro
  plan wake.tflite command.tflite --arena 32k       two models in one arena

exit status: 0 it fits, 1 it does not fit, 2 bad input, 3 a fault in arenaplan"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"plan: {_shown(message)}; see plan --help\n")


class _Once(argparse.Action):
    """An option with one value. A second would otherwise replace the first in silence."""

    def __call__(self, parser: argparse.ArgumentParser, given: argparse.Namespace, value: Any, *_: Any) -> None:
        seen = vars(given).setdefault("seen", set())
        if self.dest in seen:
            parser.error(f"{self.option_strings[0]} is given twice, and takes one value")
        seen.add(self.dest)
        setattr(given, self.dest, value)


class _Answer(argparse.Action):
    """An option that prints what its `const` function gives, and exits."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        _print(self.const())
        parser.exit()


def _version() -> str:
    from importlib.metadata import version

    return f"arenaplan {version('arenaplan')}"


def _cmake_dir() -> str:
    import targets

    return (Path(targets.__file__).parent / "cmake").as_posix()


def _path(text: str) -> str:
    """An unset shell variable would otherwise mean the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="plan",
        usage="plan MODEL... [--arena SIZE] [-o DIR] [options]",
        description=_ABOUT,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.register("action", None, _Once)
    parser.add_argument("models", action="store", nargs="+", metavar="MODEL", help=argparse.SUPPRESS)
    parser.add_argument("--version", action=_Answer, nargs=0, const=_version, help="show the version and exit")
    parser.add_argument(
        "--cmake-dir", action=_Answer, nargs=0, const=_cmake_dir, help="show the CMake package's folder"
    )

    add = parser.add_argument_group("to plan for your chip").add_argument
    add("--cpu", help=f"{choices()}, and is the default")
    add(
        "--arena",
        action="append",
        metavar="SIZE",
        help="the budget, such as 64k or 1.5m: spent only on speed. For several memories, fastest first, "
        "repeat it as NAME=SIZE[:WAITS]",
    )
    add("--flash", metavar="SIZE", help="a budget for the linked code, tables and weights")
    add("--mhz", type=float, metavar="N", help="the clock: the report also gives milliseconds")
    add("--flash-waits", type=int, metavar="N", help="cycles that a line of flash takes to read, if it is slow")

    add = parser.add_argument_group("to get code").add_argument
    add("-o", dest="folder", type=_path, metavar="DIR", help="write the target's files into DIR")
    add("--name", help="the prefix of files and symbols; by default, the model's")
    add("--target", default="c", help="c (the default), python or tflite")

    add = parser.add_argument_group("to see the plan").add_argument
    add("--report", type=_path, metavar="FILE.html", help="write a memory map, as one offline page")
    add("--json", action="store_true", help="print the plan as JSON")
    add("--dump", type=_path, metavar="DIR", help="write the value after each pass into DIR, as text")

    add = parser.add_argument_group("to check the code").add_argument
    add("--check", action="store_true", help="run the code, on an emulator for a Cortex-M, beside a reference")
    add("--check-input", action="append", default=[], metavar="FILE", help="check on these .npy or raw samples")
    add("--check-timeout", type=float, metavar="SECONDS", help="fail a check that stalls for this long (default 120)")

    add = parser.add_argument_group("to need less memory or time").add_argument
    add("--int8-io", action="store_true", help="drop the float conversions at the model's edges")
    add("--channels-last", action="store_true", help="take channels-first ports with their channels last")
    add("--feed-rows", action="store_true", help="pull input 0 row by row, and never hold it whole")
    add("--quantize", action="append", default=[], metavar="FILE", help="make a float ONNX model int8, on .npy samples")
    add(
        "--input-shape",
        dest="input_shapes",
        action="append",
        default=[],
        metavar="[NAME=]SHAPE",
        help="another size, such as 1x96x96x3",
    )
    add("--hop", type=int, metavar="N", help="input 0 is a window that slides: take N new rows, and reuse the rest")
    add("--time-axis", type=int, metavar="AXIS", help="the axis along which it slides; by default 1")

    add = parser.add_argument_group("to suit your firmware").add_argument
    add("--keep-inputs", action="store_true", help="do not overwrite the inputs")
    add("--step-cycles", type=int, metavar="N", help="an inference that is taken in steps can stop every N cycles")
    add(
        "--pin", dest="pins", action="append", default=[], metavar="PORT=ARENA", help="a port's arena, like input0=sram"
    )
    add("--align-ports", type=int, metavar="BYTES", help="start each port on a cache line of its own")
    add(
        "--signature",
        dest="signatures",
        action="append",
        default=[],
        metavar="NAME",
        help="the signature to run; several become entry points",
    )
    add(
        "--custom-op",
        dest="custom_ops",
        action="append",
        default=[],
        metavar="NAME[,...]",
        help="an operator of yours, with any of outputs=1x8+input0, scratch=SIZE, state=SIZE and plain",
    )

    add = parser.add_argument_group("to size TFLite Micro's arena, with --target tflite").add_argument
    add("--kernels", help="count the memory of the reference or the cmsis-nn kernels")
    add("--custom-op-bytes", metavar="SIZE", help="what custom operators take from the arena, in all")

    add = parser.add_argument_group("to steer the search").add_argument
    add("--effort", type=float, default=1.0, metavar="N", help="search N times as long")
    add("--solver", default="auto", help="auto (the default), or cp-sat for every placement")
    return parser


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
            return _run(_parser().parse_intermixed_args(arguments), ctrl_c)
    except PlanError as error:
        print(f"plan: {_shown(str(error))}", file=sys.stderr)
        return OUR_FAULT if isinstance(error, VerificationError) else BAD_INPUT
    except KeyboardInterrupt:
        print("plan: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        print(f"plan: {_shown(_fault(error))}", file=sys.stderr)
        return OUR_FAULT


def _fault(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})"
    return f"this is a fault in arenaplan; please report it with the model and the command: {cause}"


def _run(given: argparse.Namespace, ctrl_c: Watch) -> int:
    with _progress(ctrl_c) as progress:
        from planner.pipeline.api import plan
        from planner.report import text, words
        from targets.c_text import checked_name

        name = None if given.name is None else checked_name(given.name)
        result = plan(given.models, progress=progress, **{option: getattr(given, option) for option in _PLAN_OPTIONS})
        if result.summary.placement.interrupted:  # A buffer list keeps its best so far, and its report says so.
            ctrl_c.is_pressed = False
        wants_check = given.check or given.check_input or given.check_timeout is not None
        checks = result.check(given.check_input, given.check_timeout) if result.fits and wants_check else []
        summary = result.summary if given.json else result.with_savings()
        progress("writing")
        paths = result.write(given.folder if result.fits else None, name, given.report, given.dump)
    if given.json:
        import json

        _print(json.dumps(result.to_json() | ({"checks": [vars(check) for check in checks]} if checks else {})))
    else:
        written = [_listing(paths, given.folder)] if given.folder else []
        written += [given.report] if given.report else []
        written += [f"each pass in {given.dump}"] if given.dump else []
        done = {"Checked": map(words.passed, checks), "Wrote": written}
        report = text.to_text(summary, _is_terminal(sys.stdout) and not os.environ.get("NO_COLOR"), done)
        _print(report if sys.stdout.encoding.lower().startswith("utf") else report.translate(text.TO_ASCII))
    return FITS if result.fits else DOES_NOT_FIT


def _listing(paths: Sequence[Path], folder: str) -> str:
    """The files that a user will open, by name, and a word for the rest."""
    if not paths:
        return f"nothing in {folder}"
    own = [path.name for path in paths if "_rt_" not in path.name] or [paths[0].name]
    runtime = " and the runtime" if len(own) < len(paths) else ""
    return f"{', '.join(own)}{runtime} in {folder}"


def _shown(message: str) -> str:
    """Its lines, without anything that a terminal would obey."""
    from planner.report.words import printable

    return "\n".join(map(printable, message.split("\n")))


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _print(text: str) -> None:
    """A reader that leaves early, as `head` does, changes neither the files nor the exit status."""
    try:
        print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise PlanError(f"cannot write to standard output: {error.strerror}") from error


@contextmanager
def _progress(ctrl_c: Watch) -> Iterator[Callable[[str], None]]:
    """Keeps one line of a terminal up to date with the latest message, and clears it at the end."""
    latest, finished, start = "starting", threading.Event(), time.monotonic()

    def tell(message: str) -> None:
        nonlocal latest
        ctrl_c.check()
        latest = message

    def show() -> None:
        if finished.wait(QUIET_SECONDS):
            return
        while not finished.is_set():
            width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
            line = f"{time.monotonic() - start:.0f} s: {latest}"
            print(f"\r{line[:width]}\x1b[K", end="", file=sys.stderr, flush=True)
            finished.wait(0.2)
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show if _is_terminal(sys.stderr) else None, daemon=True)
    thread.start()
    try:
        yield tell
    finally:
        finished.set()
        thread.join()
