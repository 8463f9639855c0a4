"""Tell what a file holds from its first bytes, and say what to do about those that are not models."""

import re
from pathlib import PurePath

_CONVERT = "convert it to .tflite first"
_EXPORT = "export it with torch.onnx.export, or convert it with litert-torch"
_WRONG_CONTENT = (
    (rb"\s*\Z", "the file is empty; copy or download the model again"),
    (rb"version https://git-lfs", "this is a Git LFS pointer, not the model; run `git lfs pull`"),
    (rb"(?i)\s*<(!doctype|html|head|body|!--)", "this is an HTML page, not the model; download the raw file"),
    (rb"\xff\xfe|\xfe\xff", "this is UTF-16 text, as PowerShell's `>` writes; save the file as UTF-8"),
    (rb"\x89HDF", f"this is a Keras or HDF5 file; {_CONVERT}, with tf.lite.TFLiteConverter"),
    (rb"(?s)PK\x03\x04.*(config|metadata)\.json", f"this is a Keras archive; {_CONVERT}, with tf.lite.TFLiteConverter"),
    (rb"(?s)PK\x03\x04.*\.pkl|\x80[\x02-\x05]", f"this is a PyTorch or pickle file; {_EXPORT}"),
    (rb"PK(\x03\x04|\x05\x06)", "this is a zip archive; unpack it and plan the .tflite file inside"),
    (rb"\x1f\x8b", "this is a gzip archive; unpack it and plan the .tflite file inside"),
    (rb"(?s)....CIR0", "this is a Circle model; plan the .tflite file that it was made from"),
    (rb"(?s)....ET\d\d", f"this is an ExecuTorch program; take the PyTorch model and {_EXPORT}"),
)
_WRONG_SUFFIXES = {
    ".ort": "this is onnxruntime's own format; plan the .onnx file that it was made from",
    ".pb": f"this is a TensorFlow graph; {_CONVERT}, with tf.lite.TFLiteConverter",
}
_HEAD_BYTES = 4096


def is_flatbuffer(data: bytes) -> bool:
    return data[4:8] == b"TFL3"


def looks_like_onnx(data: bytes) -> bool:
    """A protobuf that starts with a version of the format, and then another of a model's fields."""
    return re.match(rb"\x08[\x03-\x14][\x12\x1a\x22\x28\x32\x3a]", data) is not None


def looks_like_recipe(data: bytes) -> bool:
    return re.search(rb"\boperand\s*+:?\s*+[{<\[]", data) is not None


def looks_like_c(data: bytes) -> bool:
    """An array's definition, such as `model[] ALIGNED(16) = {`."""
    return b"\0" not in data and re.search(rb'\][^=;\]]{0,80}+=\s*+[{"]', data) is not None


def wrong_format(data: bytes, name: str) -> str | None:
    """Why this is no model, if it is something that people often mistake for one."""
    for pattern, message in _WRONG_CONTENT:
        if re.match(pattern, data[:_HEAD_BYTES]):
            return message
    return _WRONG_SUFFIXES.get(PurePath(name).suffix.lower())
