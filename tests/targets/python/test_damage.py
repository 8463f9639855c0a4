"""Wrong images, libraries and arenas raise, and the interpreter lives on."""

import json
import shutil
import struct
import zlib

import pytest

from tests.targets.python.scripts import on_both, run, small_network, write

_TRY_EACH = """
    result = []
    for data in versions:
        with open(name, "wb") as file:
            file.write(data)
        result.append(fault(net.Model))
"""


@pytest.fixture(scope="module")
def plans(tmp_path_factory):
    """Two folders whose models differ only in their weights and scales."""
    folders = [tmp_path_factory.mktemp("plan") for _ in range(2)]
    for seed, folder in enumerate(folders):
        write(small_network(seed), folder)
    return folders


@pytest.fixture
def folder(plans, tmp_path):
    return shutil.copytree(plans[0], tmp_path / "copy")


def test_the_file_is_as_documented(folder):
    image = (folder / "net.image").read_bytes()
    magic, checksum, version, size_bytes, data_offset = struct.unpack_from("<4sIIII", image)
    assert (magic, checksum, version, size_bytes, data_offset % 16) == (
        b"APIM",
        zlib.crc32(image[8:]),
        2,
        len(image),
        0,
    )
    layout = json.loads(image[20:data_offset])
    assert list(layout) == ["about", "arena_bytes", "alignment", "row_bytes", "inputs", "outputs", "kernels", "customs"]
    assert list(layout["inputs"][0]) == ["name", "shape", "dtype", "size_bytes", "scale", "zero_point", "offset"]


def test_the_same_model_gives_the_same_files(folder, tmp_path):
    write(small_network(), tmp_path)
    assert sorted(path.name for path in folder.iterdir()) == ["net.image", "net.py", "net_rt_library.so"]
    for name in ("net.image", "net.py"):
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()


@on_both
def test_a_change_to_any_byte_of_the_image_and_any_truncation_are_refused(folder, interpreter):
    script = """
        result = set()
        for at in range(len(image)):
            for data in (image[:at], image[:at] + bytes([image[at] ^ 1 << at % 8]) + image[at + 1 :]):
                with open("net.image", "r+b" if len(data) == len(image) else "wb") as file:
                    file.write(data)
                result.add(str(fault(net.Model)).split(":")[0])
    """
    assert run(interpreter, folder, script, image=(folder / "net.image").read_bytes()) == {"ImageError"}


@on_both
def test_each_fault_of_an_image_is_named(plans, folder, interpreter):
    image = (folder / "net.image").read_bytes()
    edited = image[8:-1] + bytes([image[-1] ^ 1])
    cases = [
        (b"", "truncated to 0 bytes"),
        (image[:-1], f"it has {len(image) - 1} bytes, not {len(image)}"),
        (image + b"\n", f"it has {len(image) + 1} bytes"),
        (small_network(), "not an arena image"),
        (image[:8] + b"\1" + image[9:], "format version 1, and this loader reads 2"),
        (image[:8] + edited, "checksum is wrong"),
        (image[:4] + struct.pack("<I", zlib.crc32(edited)) + edited, "different plans"),
        ((plans[1] / "net.image").read_bytes(), "different plans"),
    ]
    *faults, last = run(interpreter, folder, _TRY_EACH, name="net.image", versions=[*dict(cases), image])
    assert last is None
    for fault, (_, words) in zip(faults, cases, strict=True):
        assert fault.startswith("ImageError: ")
        assert words in fault


@on_both
@pytest.mark.parametrize("name", ["net.py", "net_rt_library.so"])
def test_a_file_of_another_plan_is_refused(plans, folder, interpreter, name):
    shutil.copy(plans[1] / name, folder)
    assert "different plans" in run(interpreter, folder, "result = fault(net.Model)")


@on_both
def test_a_damaged_foreign_or_missing_library_is_refused(folder, interpreter):
    name = "net_rt_library.so"
    library, foreign = (folder / name).read_bytes(), b"for another processor"
    versions = [
        b"",
        library[:5000],
        library[:99] + b"?" + library[100:],
        foreign + struct.pack("<I", zlib.crc32(foreign)),
    ]
    *damaged, unloadable = run(interpreter, folder, _TRY_EACH, name=name, versions=versions)
    assert damaged == [f"OSError: {name} is damaged; write the whole folder again with plan"] * 3
    assert unloadable.startswith(f"OSError: cannot load {name}")
    (folder / name).unlink()
    assert run(interpreter, folder, "result = fault(net.Model)").startswith(f"OSError: cannot read {name}")


@on_both
def test_an_arena_must_be_large_aligned_and_writable(folder, interpreter):
    script = """
        size, step = net.ARENA_SIZE, net.ARENA_ALIGNMENT
        spare = memoryview(bytearray(size + 32))
        arenas = [bytearray(size - 1), bytearray(), spare[1:], spare[step // 2 :], bytes(size), size, [0] * size]
        result = [fault(net.Model, arena) for arena in arenas + [spare[step : step + size]]]
    """
    *faults, last = run(interpreter, folder, script)
    causes = ["ValueError: the arena is too small"] * 2 + ["ValueError: the arena is misaligned"] * 2
    causes += ["TypeError: the arena must be a writable"] * 3
    assert [fault[: len(cause)] for fault, cause in zip(faults, causes, strict=True)] == causes
    assert last is None
