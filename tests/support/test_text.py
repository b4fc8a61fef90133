import pytest

import ptoc
from ptoc.support.text import decode_text

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
CHINESE = ["规则", "乘", "模型/层1/加", "中文注释：向量加法", "矩陣乘法", "注释——甲·乙"]
WESTERN = ["Größe 5µs", "Duration(µs)", "Müller", "naïve – “x”", "5 °C"]


@pytest.mark.parametrize(
    ("word", "encodings"),
    [
        *((word, [*UNICODE, "gbk"]) for word in CHINESE),
        *((word, [*UNICODE, "cp1252"]) for word in WESTERN),
        ("\x1b[1;32m😀", UNICODE),
        ("plain", UNICODE),
    ],
)
def test_text_comes_back_as_it_was_saved(word, encodings):
    for padding in ("", "%0 = arith.constant 0 : index\n" * 3000):
        text = f'{padding}name = "{word}"\n'
        for encoding in encodings:
            assert decode_text(text.replace("\n", "\r\n").encode(encoding), "f") == text


def test_binary_data_is_refused():
    with pytest.raises(ptoc.InputError, match="f: error: this is binary data"):
        decode_text(bytes(range(255, -1, -1)), "f")


def test_a_western_string_passes_through_the_optimizer(tmp_path):
    text = 'module attributes {note = "Größe 5µs"} {\n}\n'
    (path := tmp_path / "k.mlir").write_bytes(text.encode("cp1252"))
    assert ptoc.optimize(path).text == ptoc.optimize(text).text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(3))
def test_a_long_profile_in_microseconds(tmp_path, encoding, shift):
    """With one of the shifts, the part that identifies the file ends inside a character."""
    name = "ééx" * 33
    rows = " " * shift + "Name,Type,Duration(µs)\n" + f"{name},Add,2.5\n" * 1000
    (path := tmp_path / "k.csv").write_bytes(rows.encode(encoding))
    [row] = ptoc.profile.open(path).top().records()
    assert row == {"name": name, "calls": 1000, "total_ns": 2_500_000}
