"""Tables that are easy to misread give the right catalog, or a message that names the cause.

The workbooks in `tables/` were saved by LibreOffice 7.4.
"""

import io
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas
import polars
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from narrows import Catalog, InvalidInput
from narrows.formats.spreadsheet import csv_bytes
from narrows.formats.tables import Kind, catalog_rows, read_table
from tests.formats.test_tables import column, held, read, shares

TABLES = Path(__file__).with_name("tables")


def options(reading, topic=0):
    return reading.catalog.columns[topic].options


# Which column names the objects.


def test_a_column_of_families_is_not_taken_for_the_names():
    with pytest.raises(InvalidInput, match="--names 'Scientific name'"):
        read_table(TABLES / "family-first.csv")
    assert len(read_table(TABLES / "family-first.csv", names="Common name").catalog.objects) == 4


@pytest.mark.parametrize(
    "text",
    [
        "Family,Bird,Big?\n" + "".join(f"family {max(n, 1)},bird {n},yes\n" for n in range(30)),
        "Species,Breed,Big?\ndog,pug,no\ndog,mastiff,yes\ncat,manx,no\n",
        "Make,Model,Big?\nFord,Ka,no\nFord,Ka,no\nFord,Transit,yes\n",
        "id,Big?,animal\n1,yes,cow\n2,no,cat\n",
    ],
)
def test_two_columns_that_may_name_the_objects_need_a_choice(text):
    with pytest.raises(InvalidInput, match="no column clearly names the objects"):
        read(text)


def test_a_column_of_species_names_the_objects_though_a_family_comes_first():
    assert read("Family,Species,Big?\nduck,swan,yes\nduck,teal,no\n").catalog.objects == ("swan", "teal")


def test_species_of_different_genera_are_not_pooled():
    with pytest.raises(InvalidInput, match="different genera"):
        read("Genus,Species,Big?\nParus,major,no\nParus,minor,no\nDendrocopos,major,yes\n")


def test_rows_that_only_look_special_are_objects():
    reading = read("word,Is it nice?,Is it short?\nkind,yes,yes\ncruel,no,no\nmean,no,yes\n")
    assert reading.catalog.objects == ("kind", "cruel", "mean") and not reading.warnings


def test_a_heading_among_the_rows_is_pointed_out():
    assert (
        "'Birds' is read as an object" in read("object,A,B,C\nBirds,,,\nowl,1,0,1\nhen,0,0,1\n").warnings[0]
    )


# Which columns are questions.


@pytest.mark.parametrize(
    "cells", ["yes,no;no,yes;no,no", "hard,1;soft,0;none,0", "1,y;0,n;1,n", "1.5,y;1.33,n;2,n"]
)
def test_a_question_is_not_dropped_for_its_header(cells):
    rows = "".join(f"phone {n},{row}\n" for n, row in enumerate(cells.split(";")))
    assert read("object,case,carries an id\n" + rows).catalog.questions == ("case", "carries an id")


def test_a_column_that_is_left_out_and_might_be_a_question_is_pointed_out():
    reading = read("case,object,link,Big?\n1,a,chain,yes\n2,b,rope,no\n3,c,rope,no\n")
    assert reading.catalog.questions == ("Big?",)
    assert len(reading.warnings) == 1 and "link=category" in reading.warnings[0]


def test_a_row_for_each_trait():
    reading = read_table(TABLES / "long-traits.csv")
    assert reading.catalog.objects == ("ash", "box", "cress")
    assert reading.catalog.questions == ("height (m)", "woody")
    assert options(reading) == ("0.2", "3", "20") and shares(reading, 1) == [1, 1, 0]
    with pytest.raises(InvalidInput, match="two units"):
        read((TABLES / "long-traits.csv").read_text() + "moss,height,4,cm\n")
    wide = read("card,trait,value\nknight,brave,3\nthief,sly,2\n")
    assert wide.catalog.questions == ("trait", "value")


# What a column's cells mean.


def test_small_measurements_are_not_shares_of_yes():
    assert read_table(TABLES / "fractions.csv").kinds == (Kind.NUMBER, Kind.NUMBER, Kind.YES_NO)
    with pytest.raises(InvalidInput, match="Albedo=number"):
        column([0.12, 0.3], "Albedo")
    assert shares(column([0.12, 0.3], "has wings")) == shares(column([0.12, 0.3], "Flies?")) == [0.12, 0.3]
    many = "object," + ",".join("abcdefgh") + "\nowl" + ",0.1" * 8 + "\nhen" + ",0.7" * 8
    assert read(many).kinds == (Kind.YES_NO,) * 8


def test_percentages_that_lost_their_format_are_refused():
    with pytest.raises(InvalidInput, match="out of 1 or out of 100"):
        column([0.9, 0.3], "Is it noisy? (%)")


@pytest.mark.parametrize("form", ["[{}-{}]", "({} - {})", "[{}, {}]", "({};{}]", "c. {}-{}", "~{} to {}"])
def test_ranges_in_brackets_are_ranges(form):
    spans = [(30, 38), (60, 90), (35, 70), (60, 90)]
    reading, plain = (column([one.format(*span) for span in spans], "Length (mm)") for one in (form, "{}-{}"))
    assert reading.kinds == (Kind.NUMBER,) and reading.catalog == plain.catalog
    assert held(read_table(TABLES / "bracket-ranges.csv")).tolist() == held(plain).tolist()


def test_measurements_that_cannot_be_read_do_not_become_categories():
    with pytest.raises(InvalidInput, match="neither a number nor a range"):
        column(["(20-)30-38(-45)", "60 \u00b1 5"], "Length (mm)")


@pytest.mark.parametrize("name", ["dates.csv", "dates.xlsx"])
def test_ranges_that_became_dates_are_refused(name):
    with pytest.raises(InvalidInput, match=r"cell B2 .*made a date"):
        read_table(TABLES / name)


def test_a_code_for_a_blank_is_not_a_height():
    with pytest.raises(InvalidInput, match=r"cell B3 .*--unknown '-999'"):
        read_table(TABLES / "sentinel.csv")
    assert options(read_table(TABLES / "sentinel.csv", unknown="-999")) == ("0.2", "1", "20")
    for code in ("-99", "9999", "-9999.0"):
        with pytest.raises(InvalidInput, match="may stand for a blank"):
            column([3, code, 12])
    assert options(column([-99, -40, 12])) == ("-99", "-40", "12")
    assert options(column([500, 999])) == ("500", "999")


def test_a_code_for_a_blank_is_known_however_it_is_written():
    assert options(column([3, "-999.0", "-999", 12], unknown=[-999])) == ("3", "12")


def test_a_category_that_is_mostly_absent():
    assert options(read_table(TABLES / "mostly-absent.csv")) == ("absent", "lower side", "upper side")
    assert options(column(["absent"] * 200 + ["leaves"])) == ("absent", "leaves")
    with pytest.raises(InvalidInput, match="'absnet'"):
        column(["absent"] * 7 + ["absnet"])


@pytest.mark.parametrize("tick", ["x", "\u2713", "1"])
def test_ticks_and_blanks(tick):
    text = f"object,Flies?,Colour,Legs\nowl,{tick},brown,2\ncat,,,4\neel,?,grey,\n"
    with pytest.raises(InvalidInput, match="--no ''"):
        read(text)
    assert shares(read(text, unknown=[""])) == [1, None, None]
    reading = read(text, no=[""])
    assert shares(reading) == [1, 0, None]
    assert not held(reading, 1)[1].any() and not held(reading, 2)[2].any()


# Workbooks.


def test_a_workbook_reads_as_it_is_shown():
    reading = read_table(TABLES / "pets.xlsx")
    shown = read(
        "object,Is it noisy? (%),Family,Does it fly?,Does it swim?,Length (cm),Is it big?\n"
        "parrot,90%,bird,yes,no,35.5,yes\ncanary,30%,bird,yes,no,12,no\n"
        "piñata,7.5%,bird,no,no,1234.5,yes\ngoldfish,0%,fish,no,yes,1.234,no\n"
    )
    assert reading.catalog == shown.catalog and shares(reading) == [0.9, 0.3, 0.075, 0]


def test_formulas_that_were_never_calculated_are_not_blanks():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["object", "Legs"], ["cat", "=2+2"], ["hen", 2]):
        book.active.append(row)
    book.save(file)
    with pytest.raises(InvalidInput, match="cell B2: its formula has no saved value"):
        read_table(file.getvalue())


# Data frames.

COLUMNS = {
    "animal": ["cat", "hen, red", "eel"],
    "Does it fly?": [False, True, None],
    "Legs": [4, 2, None],
    "Mass (kg)": [4.125, 1.5, float("nan")],
    "Colour": [["black", "white"], ["red"], None],
}
AS_CSV = b"""\
animal,Does it fly?,Legs,Mass (kg),Colour
cat,no,4,4.125,black|white
"hen, red",yes,2,1.5,red
eel,,,,
"""
FRAMES = {
    "pandas": lambda: pandas.DataFrame(COLUMNS),
    "nullable": lambda: pandas.DataFrame(COLUMNS).convert_dtypes(),
    "indexed": lambda: pandas.DataFrame(COLUMNS).set_index("animal"),
    "unnamed index": lambda: pandas.DataFrame(COLUMNS).set_index("animal").rename_axis(None),
    "filtered": lambda: pandas.DataFrame(COLUMNS, index=[7, 3, 9]),
    "polars": lambda: polars.DataFrame(COLUMNS),
}


@pytest.mark.parametrize("frame", FRAMES)
def test_a_data_frame_reads_as_its_csv_does(frame):
    assert read_table(FRAMES[frame]()).catalog == read_table(AS_CSV).catalog


def test_data_frames_are_pooled_and_take_options():
    raters = [library.DataFrame({"object": ["a", "b"], "Big?": [1, None]}) for library in (pandas, polars)]
    assert shares(read_table(raters, no=[""])) == [1, 0]
    with pytest.raises(InvalidInput, match="a LazyFrame is not one"):
        read_table(raters[1].lazy())


# Exports.


def test_an_export_is_plain_and_keeps_objects_with_special_names():
    values = np.resize([1, -1, 0.5], (4, 1))
    catalog = Catalog.from_values(
        ["kind", "cost", "Players", "total"], ["Big?"], values, [0.3, 0.1 + 0.2, 0.3, 0.3]
    )
    exported = csv_bytes(catalog_rows(catalog))
    assert b"prior" not in exported and Catalog.read(exported).objects == catalog.objects
    thirds = read("object,Big?\na,yes\na,no\na,no\n").catalog
    assert list(catalog_rows(thirds)) == [["object", "Big?"], ["a", "33.33%"]]


# Damaged input.

PIECES = [
    *',,,,\n\n\n;\t"|-.%01[]x',
    "yes",
    "no",
    "object",
    "a",
    "b?",
    "prior",
    "cost",
    "kind",
    "players",
    "total",
]
PIECES += ["1e999", "5+", "<2", "-999", "3-May", "id", "(0%)", "2 cm", "1,234"]
HEADERS = ["", "object,a,b\n", "species,trait,value,unit\n", "id,a (m),prior\n", ",a,b\nbig?,"]


@settings(max_examples=400)
@given(st.sampled_from(HEADERS), st.lists(st.sampled_from(PIECES), max_size=40), st.binary(max_size=2))
def test_any_text_gives_a_catalog_or_a_clear_error(header, pieces, tail):
    with suppress(InvalidInput):
        assert read_table((header + "".join(pieces)).encode() + tail).catalog.objects


@settings(max_examples=200)
@given(st.sampled_from(HEADERS[1:4]), st.data())
def test_any_cells_give_a_catalog_or_a_clear_error(header, data):
    cell = st.lists(st.sampled_from(PIECES[9:]), max_size=3).map("".join)
    row = st.lists(cell, min_size=header.count(","), max_size=header.count(","))
    rows = [
        [name, *data.draw(row)] for name in data.draw(st.lists(st.sampled_from(PIECES[-19:]), max_size=4))
    ]
    with suppress(InvalidInput):
        assert read_table(
            header.encode() + csv_bytes(rows), no=data.draw(st.sampled_from([[], [""]]))
        ).catalog.objects


def test_a_damaged_workbook_gives_a_catalog_or_a_clear_error():
    random, whole = np.random.default_rng(0), zipfile.ZipFile(TABLES / "pets.xlsx")
    for _ in range(100):
        damaged = io.BytesIO()
        with zipfile.ZipFile(damaged, "w") as book:
            for name in whole.namelist():
                part = bytearray(whole.read(name))
                if "sheet" in name or "Strings" in name:
                    part[random.integers(len(part))] = random.choice(list(b"019AZ<"))
                book.writestr(name, bytes(part))
        with suppress(InvalidInput):
            assert read_table(damaged.getvalue()).catalog.objects
