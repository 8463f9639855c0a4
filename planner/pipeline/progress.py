"""How a caller follows the work."""

from collections.abc import Callable

Progress = Callable[[str], None]
"""It is told what is being done."""
AfterPass = Callable[[str, object], None]
"""It is given the name of a pass, and the frozen value that the pass made."""


def silent(message: str) -> None:
    """The `Progress` of work that nobody watches."""
