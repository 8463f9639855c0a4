"""Shortens generated names by dropping what they share, so that names that differ still do when they are shown.

Converters name a tensor by the path of every layer that was fused into it, joined by semicolons, the last layer first.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from unicodedata import east_asian_width

from planner.report.words import printable

_PACKAGE = re.compile(r"\b(?:[A-Za-z_]\w*\.)+(?=[A-Z])")
"""What stands before the name of a class, as in `torch.nn.modules.conv.Conv2d`."""
_WORD_START = re.compile(r"(?<=[/;])")
HEAD_SHARE = 0.75
"""Of a clipped name's width. The start of a name tells its layer."""


def columns(text: str) -> int:
    return sum(2 if east_asian_width(c) in "WF" else 1 for c in text)


def start_of(text: str, width: int) -> str:
    """As much of it as fits."""
    return next(text[:end] for end in range(min(len(text), width), -1, -1) if columns(text[:end]) <= width)


def clipped(name: str, width: int) -> str:
    """Without its middle if need be."""
    name = printable(name) or "(unnamed)"
    if columns(name[: width + 1]) <= width:
        return name
    head = int((width - 1) * HEAD_SHARE)
    return f"{start_of(name, head)}…{start_of(name[::-1], width - 1 - head)[::-1]}"


def shortened(names: Iterable[str], width: int) -> dict[str, str]:
    """Each name as printable text of at most that width. One that fits stays whole."""
    full = {name: printable(name) for name in names}
    long = {name: _without_repeats(text) for name, text in full.items() if columns(text) > width}
    folder = _shared_folder([text.partition(";")[0] for text in long.values()]) if len(long) > 1 else ""
    texts = full | {name: text.removeprefix(folder) for name, text in long.items()}
    if len(set(texts.values())) < len(texts):
        texts = full
    return _distinct(texts, width)


def _shared_start(texts: list[str]) -> str:
    first, last = min(texts), max(texts)
    return first[: next((i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))]


def _shared_folder(paths: list[str]) -> str:
    shared = _shared_start(paths)
    return shared[: shared.rfind("/") + 1]


def _without_repeats(name: str) -> str:
    """Without packages, and each later path without the folders that it shares with the first."""
    first, *others = re.split(";+", _PACKAGE.sub("", name).rstrip(";"))
    return ";".join([first, *(other.removeprefix(_shared_folder([first, other])) for other in others)])


def _distinct(texts: dict[str, str], width: int) -> dict[str, str]:
    """Names that look alike once they are clipped lose the start that they share, until they differ."""
    result = {name: clipped(text, width) for name, text in texts.items()}
    alike = defaultdict(list)
    for name, shown in result.items():
        alike[shown].append(name)
    for names in (names for names in alike.values() if len(names) > 1):
        shared = _shared_start([texts[name] for name in names])
        last_word = _WORD_START.split(shared)[-1][-(width // 2) :]
        if (dropped := len(shared) - len(last_word)) > 1:
            result |= _distinct({name: f"…{texts[name][dropped:]}" for name in names}, width)
    return result
