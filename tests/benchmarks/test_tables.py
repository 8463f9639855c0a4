"""The benchmarks that print a table, most of them on a folder with one good file and one bad."""

import runpy
import sys

import pytest

import planner
from benchmarks import arena, packing, python_image, tflite_arena, tflm_size
from tests.support.judges import head_and_tail
from tests.support.project import ROOT
from tests.support.samples import BUFFERS, cnn


@pytest.fixture
def folder(tmp_path):
    for suffix, good in ((".tflite", cnn()), (".csv", BUFFERS.encode())):
        (tmp_path / f"good|name{suffix}").write_bytes(good)
        (tmp_path / f"bad{suffix}").write_bytes(b"neither")
    return tmp_path


def only_row(capsys, benchmark, *arguments):
    assert benchmark.main(list(map(str, arguments))) == 1
    out, errors = capsys.readouterr()
    assert errors.startswith("bad.")
    header, _, row = (line.strip("|").split("|") for line in out.splitlines() if line.startswith("|"))
    assert row[0].strip() == "good?name"
    return {column.strip(): cell.strip().replace(",", "") for column, cell in zip(header, row, strict=True)}


def test_the_arena_is_compared_with_the_head_of_tflite_micro(folder, capsys):
    row, (head, tail), ours = only_row(capsys, arena, folder, "--least"), head_and_tail(cnn()), planner.plan(cnn())
    assert (row["TFLite Micro"], row["Arena"]) == (f"{head} + {tail}", str(ours.arena_bytes))
    assert row["Ratio"] == f"{head / ours.arena_bytes:.2f}"


def test_the_least_arenas_are_the_wheel_s_and_the_stated_one(folder, capsys):
    row, stated = only_row(capsys, tflite_arena, folder), planner.plan(cnn(), target="tflite", cpu="host").arena_bytes
    assert [int(row[column]) for column in ("Before", "After", "Stated")] == [sum(head_and_tail(cnn())), stated, stated]


def test_each_contender_is_timed(folder, capsys):
    row = only_row(capsys, python_image, folder, "--rounds", 1, "--round-seconds", 0.001)
    assert min(float(row[column]) for column in ("CPython (us)", "C (us)", "Wheel (us)")) > 0


def test_a_buffer_list_is_placed(folder, capsys):
    row = only_row(capsys, packing, folder)
    assert (row["Buffers"], row["Height"], row["Status"]) == ("4", "1110", "optimal")


@pytest.mark.parametrize(("share", "status"), [(1, 0), (1.01, 1), (0.7, 1)])
def test_the_size_model_may_be_neither_short_nor_far_over(folder, share, status):
    measured = round(share * sum(head_and_tail(cnn())))
    (folder / "sizes.tsv").write_text(f"name\tcpu\tkernels\tarena_bytes\ngood|name\thost\treference\t{measured}\n")
    assert tflm_size.main([str(folder / "sizes.tsv"), str(folder)]) == status


@pytest.mark.parametrize(("step", "status"), [(10**6, 0), (1, 1)])
def test_the_peer_s_placement_is_checked(tmp_path, capsys, step, status):
    (tmp_path / "clean.csv").write_text(BUFFERS)
    peer = tmp_path / "peer"
    peer.write_text(
        f"#!{sys.executable}\nimport sys\ngiven = dict(word.split('=') for word in sys.argv[1:])\n"
        "head, *rows = open(given['--input']).read().split()\n"
        f"rows = [head + ',offset', *(row + ',' + str({step} * i) for i, row in enumerate(rows))]\n"
        "print(*rows, sep='\\n', file=open(given['--output'], 'w'))\n"
    )
    peer.chmod(0o755)
    assert packing.main([str(tmp_path), "--arena", "4000000", "--minimalloc", str(peer)]) == status
    out, errors = capsys.readouterr()
    assert ("| clean | 4 | 1,110 | 0.00% | optimal |" in out, "collides" in errors) == (not status, bool(status))


@pytest.mark.parametrize("script", ["code_sizes", "dynamic_range", "stack_sizes"])
def test_asking_for_help_measures_nothing(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script, "--help"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(ROOT / "benchmarks" / f"{script}.py"), run_name="__main__")
    assert f"python -m benchmarks.{script}" in capsys.readouterr().out
