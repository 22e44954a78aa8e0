"""What each kind of cell, column and row means."""

import numpy as np
import pytest

from narrows import Catalog, InvalidInput, Player, Search, models
from narrows.engine.catalog.levels import to_distributions
from narrows.formats.tables import Kind, TableWarning, Upload, fit_responses, read_table, sheet
from narrows.formats.tables import options as limits


def read(text, **options):
    return read_table(text.encode(), **options)


def column(cells, header="Q", separator="\t", **options):
    rows = [f"object{separator}{header}", *(f"o{row}{separator}{cell}" for row, cell in enumerate(cells))]
    return read("\n".join(rows), **options)


def held(reading, topic=0):
    catalog = reading.catalog
    return to_distributions(catalog.columns[topic], catalog.cells[:, topic])


def shares(reading, topic=0):
    assert reading.catalog.columns[topic].graded
    return [round(yes, 6) if no + yes else None for no, yes in held(reading, topic).tolist()]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Yes", " NO ", "y", "N", "TRUE", "false", "ja", "nein"], [1, 0, 1, 0, 1, 0, 1, 0]),
        (["probably not", "Unsure", "probably", "sometimes", "yes."], [0.25, 0.5, 0.75, 0.5, 1]),
        (["1", "0", "1.0", "0.00", "1e0"], [1, 0, 1, 0, 1]),
        (["-1", "-0.5", "0", "0,5", "\u22121"], [0, 0.25, 0.5, 0.75, 0]),
        (["0.1", ".95", "0,125", "yes"], [0.1, 0.95, 0.125, 1]),
        (["0%", "12,5 %", "100%", "1%"], [0, 0.125, 1, 0.01]),
        (["yes", "", "?", "N/A", "-", "#DIV/0!", "no"], [1, None, None, None, None, None, 0]),
        (["+", "-", ""], [1, 0, None]),
        (["x", "", "no"], [1, None, 0]),
        (["\u2713", "x"], [1, 0]),
        (["yes|no", "yes"], [0.5, 1]),
    ],
)
def test_graded_cells(cells, expected):
    assert shares(column(cells)) == expected


def test_options_settle_scales_and_words():
    assert shares(column(["1", "3", "5"], kinds={"q": "rating"})) == [0, 0.5, 1]
    assert shares(column(["1", "50", "100"], kinds={"*": "percent"})) == [0.01, 0.5, 1]
    assert shares(column(["0", "50", "100"], "Is it red? (%)")) == [0, 0.5, 1]
    assert shares(column(["0", "1"], kinds={"Q": "signed"})) == [0.5, 1]
    assert shares(column(["yep", "", "-9"], yes="yep", no=[""], unknown=[-9])) == [1, 0, None]


def test_zero_is_unsure_only_where_the_file_is_signed():
    signed = read("object,A,B,C\na,-1,-0.5,0\nb,1,1,1\n")
    assert shares(signed, 2) == [0.5, 1]
    assert "cell D2" in signed.warnings[0]
    mixed = read("object,A,B,C?\na,-0.5,0,0.3\nb,1,1,1\n")
    assert [shares(mixed, topic)[0] for topic in range(3)] == [0.25, 0, 0.3]
    assert not mixed.warnings


def test_a_minus_one_among_zeros_and_ones_is_pointed_out():
    assert "--unknown '-1'" in read("object,A,B,C\na,-1,0,0\nb,1,1,1\nc,0,1,0\n").warnings[0]


def test_raters_files_on_two_scales_are_not_pooled_unasked():
    raters = [b"object,A\na,0\nb,1\n", b"object,A\na,-1\nb,0\n"]
    with pytest.raises(InvalidInput, match="put both on one scale"):
        read_table(raters)
    assert shares(read_table(raters, kinds={"*": "signed"})) == [0.25, 0.75]


def test_categories():
    reading = column(["Convex|flat", "convex", "FLAT", "flat", "", "bell (75%)|flat (25%)", "convex."])
    assert reading.catalog.columns[0].options == ("bell", "Convex", "flat")
    assert held(reading).tolist() == [
        *([0, 0.5, 0.5], [0, 1, 0], [0, 0, 1], [0, 0, 1]),
        *([0, 0, 0], [0.75, 0, 0.25], [0, 1, 0]),
    ]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["red, white", "red", "white"], ("red", "white")),
        (["Paris, France", "Rome, Italy"], ("Paris, France", "Rome, Italy")),
        (["F"] * 60 + ["M"], ("F", "M")),
        (["yes", "no", "males only", "males only"], ("males only", "no", "yes")),
        (["none", "close", "far"], ("close", "far", "none")),
        (["4", "0", "2", "2|4"], ("0", "2", "4")),
        (["0-10", "10 to 20", "20+"], ("0 to 10", "10 to 20", "20 or more")),
        (["2 cm", "3cm", "4"], ("2 cm", "3 cm", "4 cm")),
        (["1.234,5", "2.000", "3"], ("3", "1234.5", "2000")),
        (["1,234.5", "2,000", "-3"], ("-3", "1234.5", "2000")),
    ],
)
def test_a_columns_options(cells, options):
    assert column(cells).catalog.columns[0].options == options


@pytest.mark.parametrize("header", ["How many humps?", "Weight (kg)"])
def test_a_header_can_make_small_numbers_numeric(header):
    assert column(["0", "1", "1"], header).kinds == (Kind.NUMBER,)


def test_every_number_in_a_range_is_an_answer_that_fits_it():
    spans = np.sort(np.random.default_rng(0).integers(0, 60, (200, 2)), axis=1)
    reading = column([f"{low}\u2013{high}" for low, high in spans])
    numeric = reading.catalog.columns[0]
    assert 4 <= len(numeric.options) <= 8
    for (low, high), row in zip(spans, held(reading), strict=True):
        reached = {numeric.option_at(value) for value in np.arange(low, high + 0.1, 0.5)}
        assert reached <= {option for option, share in zip(numeric.options, row, strict=True) if share}
        assert not row[np.r_[numeric.edges, np.inf] <= low].any()


def test_many_distinct_cells_stay_close_to_what_was_written(monkeypatch):
    monkeypatch.setattr(sheet, "_EXACT_TEXTS", 100)
    values = np.random.default_rng(0).random(1000)
    assert shares(column(values.tolist())) == pytest.approx(values, abs=0.0026)


def test_cases_and_raters_are_pooled_and_a_blank_does_not_vote():
    first = Upload("ana.csv", b"object,Big?,Colour\ncat,no,black\nCAT,yes,white\ndog,yes,\n")
    second = Upload("ben.csv", b"colour;object;big?;Old?\nblack;Cat;;yes\nred;fox;no;no\n")
    reading = read_table([first, second])
    assert reading.catalog.objects == ("cat", "dog", "fox")
    assert shares(reading) == [0.5, 1, 0]
    assert held(reading, 1)[0] == pytest.approx([2 / 3, 0, 1 / 3])
    assert shares(reading, 2) == [1, None, 0]
    assert read_table(first, pool=False).catalog.objects == ("cat (1)", "CAT (2)", "dog")
    assert read_table(first, frequency=True).catalog.prior == pytest.approx([2 / 3, 1 / 3])


def test_serial_numbers_and_notes_are_not_questions():
    reading = read("id,Big?,species,Notes\n1,yes,cat,seen twice\n2,no,cat,\n3,no,dog,\n")
    assert (reading.catalog.objects, reading.catalog.questions) == (("cat", "dog"), ("Big?",))


def test_a_table_with_a_column_for_each_object():
    assert (
        read(",cat,bat\nBig?,yes,no\nFlies?,no,yes\n").catalog
        == read("o,Big?,Flies?\ncat,1,0\nbat,0,1").catalog
    )


def test_a_table_with_a_row_for_each_answer():
    long = "rater,question,animal,answer\na,Big?,cat,no\nb,big?,cat,yes\na,Big?,bat,no\na,Flies?,bat,yes\n"
    assert read(long).catalog == read("object,Big?,Flies?\ncat,0.5,\nbat,0,1").catalog
    with pytest.raises(InvalidInput, match=r"cell D6 \(for 'Big\?'\): 'yse'"):
        read(long + "b,Big?,bat,yse\n")


def test_doubt_about_names_and_free_text_is_pointed_out():
    assert "--names 'animal'" in read("colour,animal\nblack,cat\nwhite,cat\nblack,dog\nred,dog\n").warnings[0]
    reading = read("object,Big?,Story\n" + "".join(f"o{n},yes,story {n}\n" for n in range(30)))
    assert reading.catalog.questions == ("Big?",)
    assert "'Story' holds free text" in reading.warnings[0]


def test_a_markdown_table():
    assert shares(read("| name | Big? |\n|---|---|\n| cat | no |\n| cow | yes |\n")) == [0, 1]


def test_priors_costs_players_and_kinds():
    catalog = read(
        "object,prior,Hot?,Zone\ncost,,30,2 min\nplayers,,ana|ben,\nkind,,,category\na,3,yes,1\nb,1,no,2\n"
    ).catalog
    assert catalog.objects == ("a", "b")
    assert catalog.prior == pytest.approx([0.75, 0.25])
    assert [(c.cost_seconds, c.players, c.edges) for c in catalog.columns] == [
        (30, ("ana", "ben"), ()),
        (120, None, ()),
    ]


def test_a_rare_slip_is_unknown_and_is_named(tmp_path):
    (tmp_path / "t.csv").write_text("object,Q\n" + "".join(f"o{n},{n % 2}\n" for n in range(99)) + "odd,2\n")
    with pytest.warns(TableWarning, match=r"t.csv, cell B101 .*'2'.*Q=number"):
        catalog = Catalog.read(tmp_path / "t.csv")
    assert catalog.columns[0].graded
    assert catalog.cells[-1, 0] == 255
    assert Catalog.read(tmp_path / "t.csv", kinds={"Q": "number"}).columns[0].options == ("0", "1", "2")


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        ("object;W\na;1.234\nb;5\n", r"cell B2 .*'1.234'.*--decimal", {"decimal": ","}),
        ("object,Q\na,yes\nb,no\nc,yse\nd,no\n", r"cell B4 .*'yse'.*--unknown 'yse'", {"unknown": "yse"}),
        ("object,Is it big?\na,1\nb,4\n", r"cell B3 .*big\?=rating", {"kinds": {"Is it big?": "rating"}}),
        ("object,L\na,5 cm\nb,2 m\nc,1 m\n", r"cell B2 .*one unit", {"kinds": {"L": "category"}}),
        ("object,L\na,2-5\nb,Oct-20\n", r"cell B3 .*date", {"unknown": "Oct-20"}),
        ("A?,B?\n1,0\n0,1\n", r"no column clearly names.*--names", {"names": "A?"}),
        ("cat,yes,no\ndog,no,no\n", r"no header", None),
        ("cat,1,0,0\ndog,0,1,1\n", r"no header", None),
        ("Pet,Colour,\ncat,black,house\ndog,brown,kennel\n", r"may be row 1 or row 2", None),
        ("object,Q,q\na,1,0\nb,0,1\n", r"both columns B and C", None),
        ("object,Q,R\na,1,0\n,1,1\nb,0,0\n", r"cell A3 .*no name", None),
        ("object,Q,,R\na,1,1,0\nb,0,0,1\n", r"cell C2 .*no header", None),
        ("object,Q\na,1\nb, c,0\n", r"row 3: it has 3 cells", None),
        ('object,Q\n"a,1\nb,0\nc,1\n', r"line 2: a quotation mark", None),
        ("object,prior,Q\na,-1,1\nb,1,0\n", r"cell B2 .*not a prior", None),
        ("object,Q\ncost,soon\na,1\n", r"cell B2 .*not a cost", None),
        ("object,Q\n", r"header and nothing else", None),
        ("", r"no table", None),
        ("PK\x03\x04 cut short", r"not a whole xlsx", None),
    ],
)
def test_an_ambiguous_or_broken_table_is_refused_with_its_cause(text, message, remedy):
    with pytest.raises(InvalidInput, match=message):
        read(text)
    if remedy:
        assert len(read(text, **remedy).catalog.objects) >= 2


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InvalidInput, match=r"huge.csv \(bytes\).*past the limit"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(InvalidInput, match="past the limit"):
        read("object," + ",".join(f"q{n}" for n in range(10_001)) + "\na" + ",1" * 10_001)
    monkeypatch.setattr(limits, "MAX_CELLS", 3)
    with pytest.raises(InvalidInput, match=r"\(cells\): 4 is past the limit"):
        read("object,A,B\na,1,0\nb,0,1\n")
    with pytest.raises(InvalidInput, match="No such file"):
        read_table(tmp_path / "missing.csv")


def test_groups_that_no_question_tells_apart():
    assert read("object,A,B\na,1,0\nb,0,1\nc,1,0\n").groups == [("a", "c")]
    assert read("object,A,B\na,1,0\nb,0,1\nc,1,\n").groups == [("a", "c")]


def test_fitting_follows_the_papers_formula():
    raters = [b"object,A\na,1\nb,0\n", b"object,A\na,1\nb,1\n", b"object,A\na,1\nb,\nc,0\n"]
    # The items are (0, 1) and (1/2, 1/2); c has only one rating.
    assert np.array(fit_responses(raters).table) == pytest.approx(np.array([[1 / 2, 1 / 6], [1 / 2, 5 / 6]]))
    assert len(fit_responses([b"object,A\na,-0.5\n", b"object,A\na,-1\n"]).table) == 5
    with pytest.raises(InvalidInput, match="rated twice"):
        fit_responses(raters[0])


def found_share(catalog, targets):
    """Play as each target, with answers drawn from its own row."""
    random, found = np.random.default_rng(0), 0
    for row in targets:
        search = Search(catalog, [Player("ana", models.Symmetric(0.05))], absent=0, max_questions=40, seed=0)
        while question := search.ask("ana"):
            asked = catalog.columns[question.topic]
            truth = to_distributions(asked, catalog.cells[[row], question.topic])[0]
            if truth.any():
                search.tell(question, asked.options[random.choice(len(truth), p=truth / truth.sum())])
            else:
                search.skip(question)
        found += catalog.objects[row] in (search.estimate.best, *search.estimate.group)
    return found / len(targets)


def test_the_built_in_catalog_is_large_distinct_and_playable():
    catalog = Catalog.builtin()
    assert len(catalog.objects) >= 100
    assert len(catalog.questions) >= 40
    assert len(np.unique(catalog.cells, axis=0)) == len(catalog.objects)
    assert found_share(catalog, range(len(catalog.objects))) > 0.9


@pytest.mark.parametrize(
    ("name", "shape", "kinds"),
    [
        ("intel218", (1000, 218), {Kind.SIGNED: 218}),
        ("zoo", (100, 17), {Kind.YES_NO: 15, Kind.NUMBER: 1, Kind.CATEGORY: 1}),
        ("mushrooms", (173, 20), {Kind.YES_NO: 2, Kind.NUMBER: 3, Kind.CATEGORY: 15}),
        ("leuven_animals", (129, 764), {Kind.YES_NO: 764}),
    ],
)
def test_public_tables_are_read_and_played(data, name, shape, kinds):
    reading = read_table(data / name)
    assert reading.catalog.cells.shape == shape
    assert {kind: reading.kinds.count(kind) for kind in reading.kinds} == kinds
    assert len(reading.warnings) == (name == "leuven_animals")
    assert found_share(reading.catalog, range(0, shape[0], shape[0] // 40)) > 0.85


def test_public_tables_hold_what_their_files_do(data):
    def numbers(path, width):
        return np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, width + 1), quotechar='"')

    def all_shares(reading):
        return np.array([shares(reading, topic) for topic in range(len(reading.kinds))]).T

    assert (
        all_shares(read_table(data / "intel218")) * 2 - 1 == numbers(data / "intel218/intel218.csv", 218)
    ).all()
    votes = np.array([numbers(path, 764) for path in (data / "leuven_animals").glob("*.csv")])
    expected = np.nanmean(np.where(votes == 2, np.nan, votes), axis=0)
    assert np.allclose(all_shares(read_table(data / "leuven_animals")), expected, atol=1e-6)


@pytest.mark.parametrize("mode", ["r", "rb"])
def test_an_open_file_reads_as_its_path_does(tmp_path, mode):
    (path := tmp_path / "birds.csv").write_text("bird,Swims?\nswan,yes\nowl,no\n")
    with path.open(mode) as file:
        assert Catalog.read(file) == Catalog.read(path)
