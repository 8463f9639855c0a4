"""The command's options and its help. Their values are checked by the API, for both of them."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from planner.cli.terminal import BAD_INPUT, print_out, shown
from planner.machine.catalogue import EXAMPLE, choices

PLAN_OPTIONS = (
    *("arena", "flash", "target", "cpu", "mhz", "step_cycles", "solver", "effort", "kernels", "custom_op_bytes"),
    *("pins", "align_ports", "flash_waits", "custom_ops"),
    *("input_shapes", "keep_inputs", "feed_rows", "int8_io", "quantize", "channels_last", "hop", "time_axis"),
    "signatures",
)
"""Those that go to `planner.plan` under the same names."""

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
        self.exit(BAD_INPUT, f"plan: {shown(message)}; see plan --help\n")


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
        print_out(self.const())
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


def command_parser() -> argparse.ArgumentParser:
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
