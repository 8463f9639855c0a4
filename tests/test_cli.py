"""The command as a process: its statuses, its streams, and what it leaves behind."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from planner.cli.arguments import command_parser
from planner.interrupts import held_back
from tests.support.project import COMMAND, ROOT
from tests.support.samples import chain, cnn, saved

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def start(*arguments, before="", environment=(), **streams):
    variables = os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm", "NO_COLOR": ""} | dict(environment)
    return subprocess.Popen([sys.executable, "-c", f"{before}\n{COMMAND}", *arguments], env=variables, **streams)


def on_terminal(*arguments, **options):
    ours, theirs = pty.openpty()
    process, shown = start(*arguments, stdout=theirs, stderr=theirs, **options), b""
    os.close(theirs)
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert process.wait() == 0
    return shown.decode()


def test_help_is_tidy_and_its_examples_parse(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    status, text, _ = run("--help")
    examples = [line.split("  ")[1].split()[1:] for line in text.splitlines() if line.startswith("  plan ")]
    assert status == 0
    assert max(map(len, text.splitlines())) <= 80
    assert len([command_parser().parse_args(words) for words in examples]) > 2


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [(["--help"], "numpy"), (["--version"], "numpy"), (["net.tflite", "--arena", "1m", "-o", "out"], "ortools")],
)
def test_it_imports_only_what_it_needs(arguments, heavy):
    saved("net.tflite", chain(1))
    before = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    process = start(*arguments, before=before, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    modules = set(process.communicate()[1].split())
    assert process.returncode == 0
    assert "planner.cli" in modules
    assert not modules & set(heavy.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--arena", "lots"], "'lots' is not a size"),
        (["--cpu", "z80"], "it takes generic, cortex-m0plus"),
        (["--name", "my-net"], "'my_net' can"),
        (["-o", ""], "the path is empty"),
        (["--effort", "nan"], "--effort must be above 0"),
        (["--\x1b[2J"], r"unrecognized arguments: --\x1b[2J"),
        (["--report", "net.tflite/map.html"], "choose a place that you can write to"),
        (["--arena", "1k", "--arena=64k"], "--arena is given twice"),
        (["--cpu", "generic", "--cpu", "host"], "--cpu is given twice"),
        (["-o", "elsewhere"], "-o is given twice"),
    ],
)
def test_bad_usage_gets_one_line_and_no_files(run, tmp_path, arguments, cause):
    status, output, errors = run(saved("net.tflite", cnn()), "-o", "out", *arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert [path.name for path in tmp_path.iterdir()] == ["net.tflite"]


def test_a_plan_over_its_budget_changes_no_file(run):
    run(saved("net.tflite", cnn()), "-o", "out", "--arena", "64k")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert run("net.tflite", "-o", "out", "--arena", "100")[0] == 1
    assert before == {path: path.read_bytes() for path in Path("out").iterdir()} != {}


def test_ctrl_c_leaves_nothing(run, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    saved("net.tflite", cnn())
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    assert run("net.tflite", "-o", "out") == (130, "", "plan: interrupted\n")
    assert not Path("out").exists()


def dropped():
    """As in a callback from C."""

    class Doomed:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    Doomed()


def disguised():
    """As in an extension module that is loading."""
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error


@pytest.mark.parametrize("press", [lambda: signal.raise_signal(signal.SIGINT), dropped, disguised])
def test_ctrl_c_while_a_model_is_placed_ends_the_command(run, monkeypatch, press):
    monkeypatch.setattr("planner.solver.exact.Exact.place_all", lambda _: press())
    assert run(saved("net.tflite", cnn()), "--solver", "cp-sat", "-o", "out") == (130, "", "plan: interrupted\n")
    assert not Path("out").exists()


def test_ctrl_c_waits_for_code_that_cannot_take_it():
    steps = []
    with pytest.raises(KeyboardInterrupt), held_back():
        signal.raise_signal(signal.SIGINT)
        steps.append("finished")
    assert steps == ["finished"]


def test_a_crash_is_our_fault_and_not_a_miss(run, monkeypatch):
    monkeypatch.setattr("planner.pipeline.api.plan", lambda *_, **__: {}["key"])
    status, output, errors = run("net.tflite")
    assert (status, output, errors.count("\n")) == (3, "", 1)
    assert "a fault in arenaplan" in errors
    assert "KeyError: 'key'" in errors


def test_packages_of_the_user_with_our_names_are_not_imported(tmp_path):
    for name in ("planner", "passes", "targets"):
        Path(name).mkdir()
        Path(name, "__init__.py").write_text("raise SystemExit('not ours')")
    Path("arenaplan_launch.py").write_bytes((ROOT / "planner/launch.py").read_bytes())
    script = "import sys; from arenaplan_launch import launch; sys.exit(launch())"
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    command = [sys.executable, "-c", script, saved("net.tflite", chain(1)), "-o", "out", "--check"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_budget_below_the_input_is_refused_without_a_search(run, monkeypatch):
    smallest = json.loads(run(saved("net.tflite", cnn()), "--json")[1])["arena_bytes"]
    monkeypatch.setattr("planner.pipeline.stages.Stages.within", None)
    status, output, _ = run("net.tflite", "--arena", "16", "--json")
    result = json.loads(output)
    assert (status, result["fits"], result["budget_bytes"], result["min_arena_bytes"]) == (1, False, 16, smallest)
    assert "--arena 0" in result["notes"][-1]
    assert "The inputs alone take" in run("net.tflite", "--arena", "16")[1]


def test_a_reader_that_leaves_early_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    process = start(saved("net.tflite", cnn()), "--json", "-o", "out", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 0)
    assert Path("out/net.h").exists()


def test_closed_streams_are_no_error(run, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    assert run(saved("net.tflite", chain(1)), "-o", "out")[0] == 0
    assert Path("out/net.h").exists()


def test_colour_and_progress_are_for_terminals():
    eager = "from planner.cli import terminal; terminal.QUIET_SECONDS = 0"
    shown = on_terminal(saved("net.tflite", cnn()), before=eager)
    assert shown.startswith("\r0 s: ")
    assert "\r\x1b[K\x1b[1mnet" in shown
    patient = "from planner.cli import terminal; terminal.QUIET_SECONDS = 1000"
    assert "\x1b" not in on_terminal("net.tflite", before=patient, environment={"NO_COLOR": "1"})
    piped = start("net.tflite", before=eager, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert b"\x1b" not in piped.communicate()[0]


def test_a_terminal_without_unicode_gets_ascii():
    process = start(saved("né.tflite", cnn()), environment={"PYTHONIOENCODING": "ascii"}, stdout=subprocess.PIPE)
    text = process.communicate()[0].decode("ascii")
    assert text.startswith(r"n\xe9 needs")
    assert "# planned, . with whole tensors" in text
