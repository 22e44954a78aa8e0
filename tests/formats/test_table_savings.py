"""However a table is saved, it is the same catalog."""

import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from narrows import Catalog, InvalidInput, Player, Search
from narrows.engine.catalog.levels import to_distributions
from narrows.formats.spreadsheet import csv_bytes
from narrows.formats.tables import catalog_rows, read_table

NAMES = ["crème brûlée", "Bär", "cat, big", 'the "thing"', "=1+1", "piñata", "no", "747", "dog; small", "eel"]
COLUMNS = {
    "Is it alive?": ["yes", "no", ""],
    "Can it fly?": [0, 1],
    "Is it red, or pink?": [0.125, 0.5, 1, ""],
    "Is it a pet?": ["5%", "80%", "100%"],
    "What shape is it?": ["convex|flat", "flat", "bell", ""],
    "Length (cm)": ["10-20", "5-12", 2.5, 1200, ""],
    "How many legs?": [0, 2, 4],
}


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, unique=True))
    headers = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, unique=True))
    rows = [[name, *(draw(st.sampled_from(COLUMNS[header])) for header in headers)] for name in names]
    return [["object", *headers], *rows]


def as_csv(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def as_xlsx(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
            for cell in sheet[sheet.max_row]:
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    book.save(file)
    return file.getvalue()


def each(rows, change):
    return [rows[0], *([row[0], *map(change, row[1:])] for row in rows[1:])]


def comma(cell):
    return str(cell).replace(".", ",")


SAVINGS = {
    "german": lambda rows: as_csv(each(rows, comma), "utf-8-sig", delimiter=";"),
    "unicode text": lambda rows: as_csv(rows, "utf-16", delimiter="\t"),
    "old mac": lambda rows: as_csv(rows, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "title": lambda rows: as_csv([["Survey, spring"], ["Made by:", "Ana"], [], *rows, [], ["Source: us"]]),
    "padding": lambda rows: as_csv([part for row in rows for part in ([*row, "", ""], [""] * len(row))]),
    "spaces": lambda rows: as_csv([[f" {cell}\xa0" for cell in row] for row in rows]),
    "reversed": lambda rows: as_csv([[*row[1:], row[0]] for row in rows]),
    "workbook": lambda rows: as_xlsx([["Read me"]], [["Title"], [], *(["", *row] for row in rows)]),
}


@pytest.mark.parametrize("saving", SAVINGS)
@settings(max_examples=30)
@given(rows=tables())
def test_a_saving_changes_nothing(saving, rows):
    assert read_table(SAVINGS[saving](rows)).catalog == read_table(as_csv(rows)).catalog


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["piñata", "café"], "cp1252"),
        (["Möwe", "dog\u2019s 10\u201320"], "cp1252"),
        (["кошка", "ворона"], "cp1251"),
        (["żółw", "gołąb"], "cp1250"),
        (["ねこ", "からす"], "cp932"),
    ],
)
def test_windows_encodings(names, encoding):
    reading = read_table(as_csv([["name", "Is it big?"], [names[0], "yes"], [names[1], "no"]], encoding))
    assert list(reading.catalog.objects) == names
    assert "--encoding" in reading.notes[0]


def test_two_tables_in_a_workbook_need_a_choice():
    book = as_xlsx([["object", "A"], ["a", 1]], [["object", "B"], ["b", 0]])
    with pytest.raises(InvalidInput, match="--sheet 'Sheet1'"):
        read_table(book)
    assert read_table(book, sheet="sheet2").catalog.questions == ("B",)


def assert_same(first, second):
    assert (first.objects, first.questions) == (second.objects, second.questions)
    assert first.prior == pytest.approx(second.prior)
    for topic, (one, other) in enumerate(zip(first.columns, second.columns, strict=True)):
        assert (one.options, one.edges, one.cost_seconds) == (other.options, other.edges, other.cost_seconds)
        assert one.players == other.players
        held = to_distributions(one, first.cells[:, topic]), to_distributions(other, second.cells[:, topic])
        assert np.allclose(*held, atol=2e-4)


@given(tables())
def test_an_export_reads_back(rows):
    catalog = read_table(as_csv(rows)).catalog
    assert_same(read_table(csv_bytes(catalog_rows(catalog))).catalog, catalog)


def test_an_export_keeps_extras_and_guards_formulas(tmp_path):
    catalog = Catalog.read(b"object,prior,=Hot?,Sign\ncost,,3,\nplayers,,@ana,\n-a,3,yes,=x\nb,1e-9,no,y z\n")
    catalog.write(tmp_path / "out.csv")
    cells = [cell for row in csv.reader((tmp_path / "out.csv").read_text().splitlines()) for cell in row]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert_same(Catalog.read(tmp_path / "out.csv"), catalog)


@pytest.mark.parametrize("name", ["zoo/zoo.csv", "mushrooms/mushrooms173.csv", "intel218/intel218.csv"])
def test_public_tables_rank_the_same_when_saved_again(data, name):
    def ranking(source):
        search = Search(Catalog.read(source), [Player("ana")], seed=0)
        return [(question.text.casefold(), round(score, 6)) for question, score in search.rank("ana")]

    rows = list(csv.reader((data / name).read_text().splitlines()))
    clean = ranking(data / name)
    assert ranking(as_csv([[cell.upper() for cell in row] for row in rows], "cp1252")) == clean
    assert dict(ranking(csv_bytes(catalog_rows(Catalog.read(data / name))))) == pytest.approx(
        dict(clean), abs=1e-3
    )
    for saving in SAVINGS.keys() - ({"workbook"} if len(rows) > 500 else set()):
        assert ranking(SAVINGS[saving](rows)) == clean, saving


@pytest.mark.parametrize("cells", ["yes,yes", "Y,N", "1,0", "0.5,-1", "TRUE,FALSE"])
def test_an_object_called_players_is_not_taken_for_the_row_of_players(cells):
    with pytest.raises(InvalidInput, match=r"cell [BC]3.*rename the row"):
        read_table(f"object,Alive?,Big?\ncat,yes,no\nPlayers,{cells}\nrock,no,yes\n".encode())


def test_a_player_may_have_a_name_that_reads_as_something_else():
    catalog = Catalog.read(b"object,Alive?,Big?\nplayers,Sim,17\ncat,yes,no\nrock,no,yes\n")
    assert [column.players for column in catalog.columns] == [("Sim",), ("17",)]
