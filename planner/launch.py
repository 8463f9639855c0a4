"""Starts the `plan` command with arenaplan's own packages, whatever else on PYTHONPATH has their names.

`planner`, `passes` and `targets` are common names, so the wheel also installs this file as `arenaplan_launch`.
"""

import sys
from importlib.machinery import PathFinder
from pathlib import Path

PACKAGES = ("planner", "passes", "targets")
LANDMARK = "targets/cmake/arenaplan-config.cmake"


def launch() -> int:
    """Puts our folder before the first on the path that has one of our names, and so leaves a clean path as it is."""
    folders = [Path(__file__).parent, *map(Path, sys.path)]  # An editable install's packages are not beside this file.
    ours = next(folder for folder in folders if (folder / LANDMARK).exists())
    first = next(place for place, entry in enumerate(sys.path) if _has_our_names(entry))
    sys.path.insert(first, str(ours))

    from planner.cli import command

    return command()


def _has_our_names(folder: str) -> bool:
    return any(PathFinder.find_spec(package, [folder]) for package in PACKAGES)
