"""Small inputs for the tests of the command, the API and the reports."""

from pathlib import Path

from tests.support import Builder

HOSTILE = [
    "</script><img src=x onerror=\"document.title='hacked'\"><!--",
    "\x1b[2J\x1b]0;title\x07\r\nPeak forged\u202e",
    "漢字" * 150,
    '<a href="https://example.invalid">%{x}</a> $data ${title}',
]
BUFFERS = "id,lower,upper,size\nfirst,0,4,600\nsecond,2,6,500\nthird,4,9,600\nsmall,3,4,10\n"


def cnn(names=("image", "wide", "narrow", "scores")) -> bytes:
    """768 bytes in, then 4,096, 1,024 and 4."""
    b = Builder()
    tensors = [b.input((1, 16, 16, 3))]
    tensors.append(b.conv(tensors[-1], 16, 3))
    tensors.append(b.depthwise(tensors[-1], stride=2))
    tensors.append(b.dense(tensors[-1], 4))
    for tensor, name in zip(tensors, names, strict=True):
        tensor.table.name = name
    return b.build(tensors[-1])


def chain(operators: int) -> bytes:
    b = Builder()
    x = b.input((1, 4, 4, 4))
    for number in range(operators):
        x = b.conv(x, 4 + number % 5)
    return b.build(x)


def saved(name: str, data: bytes | str) -> str:
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name
