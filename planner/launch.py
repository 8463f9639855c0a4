"""Starts the `plan` command with arenaplan's own packages, whatever else on PYTHONPATH has their names.

`planner`, `passes` and `targets` are common names, so the wheel also installs this file as `arenaplan_launch`.
"""

import os
import sys
from importlib import import_module
from pathlib import Path

PACKAGES = ("planner", "passes", "targets")
LANDMARK = "targets/cmake/arenaplan-config.cmake"


def launch() -> int:
    """The packages lie beside this file, or in an editable install, further along the path."""
    folders = [Path(__file__).parent, *map(Path, sys.path)]
    root = str(next(folder for folder in folders if (folder / LANDMARK).exists()))
    sys.path.insert(0, root)
    for package in PACKAGES:
        import_module(package)
    sys.path.remove(root)
    if others := os.environ.get("PYTHONPATH"):  # --check runs code in child interpreters
        os.environ["PYTHONPATH"] = os.pathsep.join([root, others])
    return int(import_module("planner.cli").command())
