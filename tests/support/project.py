"""Where the project's files are, and how to start its command without installing it."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
COMMAND = "import sys; from planner.cli import main; sys.exit(main())"
