"""Buffer lists through the command: as people save them, as they get them wrong, and the four answers."""

import csv
import json
import re

import pytest

from planner.cli import main
from tests.support.problems import jigsaw

CLEAN = "id,lower,upper,size\nin,0,2,4096\nmid,1,3,1500\nout,2,4,1234567\n"
READ = [("in", 0, 2, 4096), ("mid", 1, 3, 1500), ("out", 2, 4, 1234567)]
GAP = "id,lower,upper,size,alignment\na,0,1,3,4\nb,0,1,2,3\nc,0,2,2,4\nfar,5,6,1,\n"


@pytest.fixture
def plan(tmp_path, capsys):
    """Gives the status, the JSON or None, the errors, and the rows written or None."""

    def run(content, *options):
        source, placed = tmp_path / "list.csv", tmp_path / "out" / "net.csv"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main([str(source), "--json", "-o", str(placed.parent), "--name", "net", *options])
        out, errors = capsys.readouterr()
        rows = list(csv.reader(placed.read_text("utf-8").splitlines(True))) if placed.exists() else None
        placed.unlink(missing_ok=True)
        return status, json.loads(out) if out else None, errors, rows

    return run


def listed(problem):
    rows = (f"b{i},{part.lower},{part.upper},{part.size}\n" for i, b in enumerate(problem.buffers) for part in b.parts)
    return "id,lower,upper,size\n" + "".join(rows)


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("id,lower,upper,size", "ID,Lower,UPPER,Size"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": re.sub(r"(\w+)", r'"\1"', CLEAN),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title rows": 'sep=,\nBuffers of "net", by size\n\n' + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "column order": "size,note,upper,id,lower\n4096,x,2,in,0\n1500,,3,mid,1\n1234567,y,4,out,2",
    "numbers": 'id,lower,upper,size\nin,0,2.0,0x1000\nmid,+1,3,"1,500"\nout,2,4,1 234 567\n',
    "exponents": "id,lower,upper,size\nin,0E+00,2e0,4.096000000000000000e+03\nmid,1,3,1.500E+03\nout,2,4,1.234567E+06",
}


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_same_plan(plan, form):
    status, result, _, _ = plan(SAVED[form])
    assert [(b["name"], b["lower"], b["upper"], b["size"]) for b in result["buffers"]] == READ
    assert (status, result["arena_bytes"], result["status"]) == (0, 1236067, "optimal")
    assert result["buffers"] == plan(CLEAN)[1]["buffers"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "x,0,1,many\n", "line 5: size is 'many'"),
        (CLEAN + "x,0,1\n", "line 5: size is ''"),
        (CLEAN + "x,0,1,1.234\n", "line 5: size is '1.234'"),
        (CLEAN + "x,0,1,1.23E+06\n", "line 5: size is '1.23E+06'"),
        (CLEAN + "x,0,1,-4\n", "line 5: size is -4"),
        (CLEAN + f"x,0,1,{1 << 41}\n", "line 5: size is 2199023255552"),
        (CLEAN + "x,0,1,1,500\n", "line 5: 5 cells under a header of 4"),
        ("title\n\n" + CLEAN + "\nx,3,3,1\n", "line 8: upper (3) must be over lower (3)"),
        (CLEAN + ",0,1,1\n", "line 5: the id is empty"),
        (CLEAN + "mid,0,1,1\n", "line 5: id 'mid' is already used on line 3"),
        (CLEAN + "Total,3,9,1240163\n", "line 5: 'Total' looks like a row of totals"),
        (GAP + "x,0,1,1,0\n", "line 6: alignment is 0"),
        ("id,lower,upper,size,alignment,offset\nx,0,1,1,4,6\n", "line 2: offset 6 is not a multiple"),
        ("id,lower,upper,size,offset\nx,0,2,8,0\ny,1,3,8,7\n", "line 3: the fixed offset of 'y' collides at time 1"),
        ("id,lower,upper,size,Size\n", "line 1: the header must have the column size once"),
        ("id,lower,size\nx,0,1\n", "no column upper"),
        (CLEAN.encode("utf-16"), "save the buffer list as CSV in UTF-8"),
    ],
)
def test_a_bad_list_is_refused_with_its_line(plan, content, message):
    status, result, errors, rows = plan(content)
    assert (status, result, rows) == (2, None, None)
    assert message in errors


def test_a_list_past_the_limit_is_refused(plan, monkeypatch):
    monkeypatch.setattr("planner.frontends.buffers.MAX_BUFFERS", 2)
    assert "line 4: the list is over the limit of 2 buffers" in plan(CLEAN)[2]


def test_a_buffer_may_be_called_total(plan):
    assert plan(CLEAN + "total,3,9,16\n")[0] == 0


def test_the_same_rows_come_back_with_offsets_and_text_stays_text(plan):
    content = 'id,offset,lower,upper,size,alignment,note\n"a,""b""",4,0,2,6,,=1+1\nßü,,1,3,3,8,\n@c,,-1,1,2,,-x\n'
    _, result, _, rows = plan(content)
    first, second, third = (str(buffer["offset"]) for buffer in result["buffers"])
    assert (result["arena_bytes"], first, second) == (10, "4", "0")
    assert rows == [
        ["id", "offset", "lower", "upper", "size", "alignment", "note"],
        ['a,"b"', first, "0", "2", "6", "", "'=1+1"],
        ["ßü", second, "1", "3", "3", "8", ""],
        ["'@c", third, "-1", "1", "2", "", "'-x"],
    ]


def test_a_placed_list_is_read_back_as_fixed(plan):
    _, first, _, rows = plan(GAP)
    assert rows[0][-1] == "offset"
    _, second, _, again = plan("".join(",".join(row) + "\n" for row in rows))
    assert (again, second["arena_bytes"]) == (rows, first["arena_bytes"])


def test_the_four_answers(plan):
    def answer(content, *options):
        status, result, _, rows = plan(content, *options)
        assert result["fits"] == (status == 0) == (rows is not None)
        return status, result["status"], result["lower_bound_bytes"], result["hints"]

    hard = listed(jigsaw(0, 200))
    assert answer(GAP, "--arena", "8") == (0, "optimal", 8, [])
    assert answer(GAP, "--arena", "7") == (1, "infeasible", 8, [])
    assert answer(hard, "--effort", "0.001") == (0, "feasible", 1024, [])
    status, verdict, _, (hint,) = answer(hard, "--effort", "0.0001", "--arena", "1k")
    assert (status, verdict, hint.split()[:2]) == (1, "undecided", ["--effort", "0.001"])
    assert answer(hard, "--arena", "1k") == (0, "optimal", 1024, [])


def test_ctrl_c_writes_the_best_plan_so_far_and_says_so(plan, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("planner.solver.skyline.Skyline.build", interrupt)
    problem = jigsaw(0, 200)
    status, result, _, rows = plan(listed(problem))
    assert (status, result["status"], len(rows)) == (0, "feasible", len(problem.buffers) + 1)
    assert any("Ctrl-C" in note for note in result["notes"])
