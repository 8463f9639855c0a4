"""Files that are not models: each gets exit status 2, one line with the next step, and no output."""

import gzip
import io
import zipfile

import pytest

from planner.cli import main
from tests.support import Builder


def model():
    b = Builder()
    return b.build(b.dense(b.input((1, 8)), 2))


def archive(*names):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as file:
        for name in names:
            file.writestr(name, model())
    return stream.getvalue()


def refusal(capsys, path, folder):
    assert main([str(path), "-o", str(folder)]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n"), folder.exists()) == ("", 1, False)
    return printed.err


FILES = [
    ("net.tflite", b"", "the file is empty"),
    ("net.tflite", model()[:200], "truncated or damaged"),
    ("net.tflite", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ("net.tflite", b"\n\n<!DOCTYPE html><p>x[] = {</p>", "download the raw file"),
    ("net.tflite", gzip.compress(model()), "gzip archive; unpack it"),
    ("net.tflite", b"\x08\x07\x12\x07pytorch", "no graph with an output"),
    ("net.tflite", model().replace(b"TFL3", b"CIR0"), "Circle model"),
    ("net.onnx", b"\x12\x07pytorch", "no graph with an output"),
    ("net.h5", b"\x89HDF\r\n\x1a\n", "Keras or HDF5 file; convert it"),
    ("net.keras", archive("metadata.json", "model.weights.h5"), "Keras archive; convert it"),
    ("net.pt", archive("net/data.pkl"), "PyTorch"),
    ("net.zip", archive("net.tflite"), "zip archive; unpack it"),
    ("saved_model.pb", b"\x08\x01\x12\x80", "TensorFlow graph; convert it"),
    ("net.cc", "char net[] = {0};".encode("utf-16"), "save the file as UTF-8"),
    ("net\x1b[2J\n.txt", b"hello", r"net\x1b[2J\n.txt': this is not a .tflite model"),
]


@pytest.mark.parametrize(("name", "data", "message"), FILES, ids=[file[-1] for file in FILES])
def test_another_format_is_named(tmp_path, capsys, name, data, message):
    (tmp_path / name).write_bytes(data)
    assert message in refusal(capsys, tmp_path / name, tmp_path / "out")


def test_a_path_that_gives_no_bytes_is_explained(tmp_path, capsys):
    (tmp_path / "loop").symlink_to("loop")
    assert "is a folder; name the model file" in refusal(capsys, tmp_path, tmp_path / "out")
    assert "No such file or directory; check the path" in refusal(capsys, tmp_path / "net.tflite", tmp_path / "out")
    assert "cannot read" in refusal(capsys, tmp_path / "loop", tmp_path / "out")


def test_an_output_folder_that_cannot_be_made_is_explained(tmp_path, capsys):
    (tmp_path / "net.tflite").write_bytes(model())
    assert "cannot write" in refusal(capsys, tmp_path / "net.tflite", tmp_path / "net.tflite" / "out")
