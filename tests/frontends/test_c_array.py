"""Models held as C source, in the spellings that generators and people use."""

import json
import shutil
import subprocess

import pytest

from planner import InputError
from planner.cli import main
from planner.frontends import load_bytes
from tests.support import Builder


def model(channels=4):
    b = Builder()
    x = b.conv(b.input((1, 6, 6, 3), name="".join(map(chr, range(32, 127)))), channels, 3)
    return b.build(b.depthwise(x, stride=2))


MODEL = model()


def items(form="0x{:02x}", data=MODEL, between=", "):
    return between.join(map(form.format, data))


def printable(byte, quote):
    return f"\\{byte:03o}" if not 32 <= byte < 127 else "\\" * (chr(byte) in quote + "\\") + chr(byte)


def strings():
    lines = ("".join(printable(byte, '"') for byte in MODEL[at : at + 20]) for at in range(0, len(MODEL), 20))
    return "\n".join(f'  "{line}"' for line in lines)


@pytest.mark.skipif(not shutil.which("xxd"), reason="xxd is not installed")
def test_xxd_output_plans_as_the_model_does(tmp_path, capsys):
    (tmp_path / "net.tflite").write_bytes(MODEL)
    (tmp_path / "net.cc").write_bytes(subprocess.check_output(["xxd", "-i", "net.tflite"], cwd=tmp_path))
    (tmp_path / "net.inc").write_bytes(subprocess.check_output(["xxd", "-i"], input=MODEL))
    reports = []
    for name in ("net.tflite", "net.cc", "net.inc"):
        assert main([str(tmp_path / name), "--json"]) == 0
        reports.append(json.loads(capsys.readouterr().out))
    assert reports[0]["arena_bytes"] >= 6 * 6 * 3
    assert reports[0] == reports[1] == reports[2]


SOURCES = {
    "generated": '#include "net.h"\n// don\'t edit {\nalignas(16) const unsigned char net[] = {'
    + items("{:#x}", between=",")
    + "};",
    "namespace and other arrays": 'namespace ml {\nconst char *labels[] = {"a}", "//"};\nint shape[] = {1, 6, 6, 3};\n'
    + f"const uint8_t net[{len(MODEL)}] __attribute__((aligned(8))) PROGMEM = {{{items()},}};\n}}",
    "Windows": "\ufeffchar net[] = {\r\n" + items("0X{:02X}u", between=",\r\n") + "\r\n};\r\n",
    "comments inside": "char net[] = {" + items(between=", /* 0x00, } */ // 0x01,\n") + "};",
    "an old model commented out": f"/* char old[] = {{{items(data=model(5))}}}; */ char net[] = {{{items()}}};",
    "signed decimals": "int8_t net[] = {" + items("{}", memoryview(MODEL).cast("b")) + "};",
    "octal": "char net[] = {" + items("0{:o}") + "};",
    "casts": "std::array<char, N> net{{" + items("(char)0x{:x}") + "}};",
    "characters": "char net[] = {" + items("'{}'", [printable(byte, "'") for byte in MODEL]) + "};",
    "strings": f"const char net[] =\n{strings()};",
    "a macro": "#define NET { \\\n" + items(between=", \\\r\n") + "}",
    "a continued comment": f"// was \\\n{{{items(data=model(5))}}}\nchar net[] = {{{items()}}};",
    "one continued string": "char net[] =" + strings().replace('"\n  "', "\\\n") + ";",
    "items alone": items() + "\n",
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_each_spelling_gives_the_same_bytes(source):
    assert load_bytes(source.encode(), "net.cc").flatbuffer == MODEL


def test_source_is_known_by_its_content_too():
    assert load_bytes(SOURCES["generated"].encode(), "net.txt").flatbuffer == MODEL


FAULTS = {
    "plan the file that defines it": "extern const unsigned char net[];",
    "holds 2 models": f"#if BIG\nchar a[] = {{{items(data=model(5))}}};\n#else\nchar a[] = {{{items()}}};\n#endif",
    "truncated after 100 bytes": "char net[] = {" + items(data=MODEL[:100]),
    "item 9 of the array is '0x100,'": "char net[] = {" + items(data=[*MODEL[:9], 256, *MODEL[10:]]) + "};",
    "item 9 of the array is '..., ?'": "char net[] = {" + items(data=MODEL[:9]) + ", ..., 0};",
}


@pytest.mark.parametrize(("message", "source"), FAULTS.items(), ids=FAULTS)
def test_doubtful_source_is_refused(message, source):
    with pytest.raises(InputError, match=message):
        load_bytes(source.encode(), "net.h")
