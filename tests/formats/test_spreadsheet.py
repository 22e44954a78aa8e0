import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from narrows.formats.spreadsheet import csv_bytes, csv_text, guard, unguard, write_csv


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\uff1d1", "a;=1"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_starts_a_formula_whatever_separator_a_spreadsheet_expects(text, delimiter):
    written = csv_text([["name", text]])
    cells = [
        cell for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter) for cell in row
    ]
    assert not any(cell.lstrip().startswith(tuple("=+-@\uff1d")) for cell in cells)


def test_numbers_and_plain_text_are_left_alone():
    assert csv_text([[-1, -0.5, "a-b", "'tis", None]]) == "-1,-0.5,a-b,'tis,\r\n"


@given(st.text("='\"+-@;\t\n a1"))
def test_the_guard_comes_off_again(text):
    assert unguard(guard(text)) == text


def test_only_text_beyond_ascii_gets_a_byte_order_mark(tmp_path):
    write_csv(tmp_path / "out.csv", [["é"]])
    assert (tmp_path / "out.csv").read_bytes() == "\ufeffé\r\n".encode()
    assert csv_bytes([["e"]]) == b"e\r\n"
