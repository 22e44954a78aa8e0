import pytest

from narrows import InvalidInput
from narrows.formats.text import decode

TEXT = '{"image": "café près du port.png", "label": "bateau à voile"}\r\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_text_is_the_same_however_it_was_saved(encoding):
    assert decode("boxes.json", TEXT.encode(encoding)) == TEXT


def test_an_empty_file_is_empty_text():
    assert decode("labels.txt", b"") == ""


def test_other_bytes_are_refused_by_name():
    with pytest.raises(InvalidInput, match=r"port\.png: this is not a text file"):
        decode("port.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    with pytest.raises(InvalidInput, match="not utf-8 text"):
        decode("boxes.json", TEXT.encode("cp1252"), "utf-8")
