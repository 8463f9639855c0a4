"""Only `planner.machine` names a processor, so a new one needs no edit elsewhere in the compiler."""

import ast
import re

from planner.machine.catalogue import PROCESSORS
from tests.support.project import ROOT

PLAIN_WORDS = [name for name in PROCESSORS if name.isalpha()]
"""Words such as host have other meanings, so they count only as the value of an option or of a comparison."""
CHIPS = [name.replace("-", ".") for name in PROCESSORS if name not in PLAIN_WORDS]
NAMING = re.compile("|".join([*CHIPS, *(f"--cpu {word}" for word in PLAIN_WORDS)]), re.IGNORECASE)


def named(source):
    """The strings and names in code that name a processor. Docstrings may give examples."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    compared = {side for node in nodes if isinstance(node, ast.Compare) for side in ast.walk(node)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            if NAMING.search(node.value) or (node in compared and node.value in PLAIN_WORDS):
                yield node.value
        elif isinstance(node, ast.Name) and NAMING.search(node.id):
            yield node.id


def test_nothing_else_names_a_processor():
    files = (path for package in ("planner", "passes", "targets") for path in (ROOT / package).rglob("*.py"))
    exempt = ROOT / "planner/machine", ROOT / "targets/python/shipped"  # what is shipped runs without the catalogue
    sources = {path: path.read_text() for path in files if not any(map(path.is_relative_to, exempt))}
    assert [(path.name, text) for path, source in sources.items() for text in named(source)] == []


def test_names_are_found():
    source = '"""For a Cortex-M4."""\nfast = cpu.name == "host" or CORTEX_M55\nprint("try --cpu generic", "host.py")'
    assert set(named(source)) == {"host", "CORTEX_M55", "try --cpu generic"}


def test_help_and_errors_list_the_catalogue(run):
    for text in (run("--help")[1], run("net.tflite", "--cpu", "z80")[2]):
        assert all(name in "".join(text.split()) for name in PROCESSORS)
