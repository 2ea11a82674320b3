"""Tables as people save them, and `qhw qsvm`."""

import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from qhw.core.errors import InputError
from qhw.core.tables import TableWarning
from qhw.qsvm import read_table

CLEAN = {"width": [1.5, 1234.25], "height": [-2.0, 0.125]}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return read_table(tmp_path / "table.csv", "kind")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "width,height,kind\n1.5,-2,a\n1234.25,0.125,b\n",
        "\ufeffwidth\theight\tKind\r\n1.5\t-2\ta\r\n1234.25\t0.125\tb",
        "sep=;\nwidth;height;KIND \n1,5;-2;a\n1.234,25;0,125;b\n;;\n",
        'Sizes by kind, 2026\n\nwidth, height, kind,\n\n1.5, −2, a,\n"1,234.25", 1.25e-1, b ,\n',
        ",width,height,kind\n0,1.5,-2,a\n1,1 234.25,0.125,b\n",
    ],
)
def test_every_spelling_gives_the_clean_table(read, text):
    features, labels = read(text)
    assert features.to_dict("list") == CLEAN
    assert labels.tolist() == ["a", "b"]


def test_xlsx_with_a_title_on_its_second_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="notes")
        pd.DataFrame(CLEAN | {"kind": [1, 2]}).to_excel(book, sheet_name="data", startrow=2)
    features, labels = read_table(tmp_path / "table.xlsx", "kind")
    assert (features.to_dict("list"), labels.tolist()) == (CLEAN, ["1", "2"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind,x\na,1\nb\n", "row 3, column 'x': the value is missing"),
        ("x,kind\n1.5,a\n2.5,a\n<1,b\n>9,b\n", "row 4, column 'x': '<1' is not a number"),
        ("x,kind\n1,a\ntall,b\n", "row 3, column 'x': 'tall' is not a number"),
        ("x,kind\n1,a\ninf,b\n", "row 3, column 'x'"),
        ("x,kind\n1,a\n2\n", "row 3, column 'kind': the value is missing"),
        ("x,kind\n1,5,a\n", "has no name"),
        ("x;kind\n1,234;a\n2,500;b\n", "decimal or thousands"),
        ("x;kind\n1,5;a\n2.5;b\n", "mixes decimal marks"),
        ("x,kind\n1,Cat\n2,cat\n", "also spelled"),
        ("x,kinds\n1,a\n", "Did you mean 'kinds'"),
        ("x,kind\n", "no row"),
        ("x;kind\n950;a\n1.200;b\n", "row 3, column 'x': 1.200 may be a decimal or thousands"),
        ("x\tkind\n12.500\ta\n1.234\tb\n", "decimal or thousands"),
        ("x,kind\n950,a\n1.200,b\n", "decimal or thousands"),
        ('x,kind\n1,a\n2,"b\n3,a\n4,b\n', "row 3: a quote"),
        ('x,kind\n1,"a\n2,b\n3,"a\n4,b\n', "row 2: a quote"),
        ('x;kind\n1;"a\n2;b\n3;a"\n4;b\n', "row 2: a quote"),
        ("1.5,2,other\n2.5,3,kind\n3.5,4,other\n", "may lack a header"),
        ("1.5,2,kind\n2.5,3,other\n3.5,4,kind\n", "may lack a header"),
    ],
)
def test_a_doubtful_table_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "values", "classes"),
    [
        (",x,kind\n0,1.5,a\n1,2.5,kind\n2,3.5,a\n", [1.5, 2.5, 3.5], ["a", "kind", "a"]),
        ("label,kind\n,x,kind\n0,1.5,kind\n1,2.5,a\n", [1.5, 2.5], ["kind", "a"]),
        ("0,1,kind\n5,1,kind\n7,1,a\n", [5, 7], ["kind", "a"]),
        ("400,410,kind\n5,1,a\n7,1,b\n", [5, 7], ["a", "b"]),
        ("x;y;kind\n1.200;0,5;a\n950;2;b\n", [1200, 950], ["a", "b"]),
        ("x;kind\n1.200;a\n1.200.000;b\n", [1200, 1_200_000], ["a", "b"]),
        ("x;kind\n1.200;a\n0.125;b\n", [1.2, 0.125], ["a", "b"]),
        ("x,kind\n1.200,+\n2.125,-\n", [1.2, 2.125], ["+", "-"]),
        ('x,kind\n3,"a,\nb"\n5,7" wide\n', [3, 5], ["a,\nb", '7" wide']),
    ],
)
def test_a_table_that_only_looks_doubtful_is_read_whole(read, text, values, classes):
    features, labels = read(text)
    assert (features.iloc[:, 0].tolist(), labels.tolist()) == (values, classes)


@pytest.mark.parametrize(
    ("name", "cells", "kept"),
    [
        ("Id", range(1, 9), False),
        ("PassengerId", range(0, 80, 10), False),
        ("passengerid", range(1, 9), False),
        ("patient_id", "stuvwxyz", False),
        ("Unnamed: 0", range(8), False),
        ("Sample code number", range(1000, 1080, 10), True),
        ("dose", range(1, 9), True),
    ],
)
def test_an_id_is_left_out_and_a_doubtful_one_is_named(read, name, cells, kept):
    with pytest.warns(TableWarning, match=name):
        features, _ = read(f"{name},x,kind\n" + "".join(f"{cell},0.5,a\n" for cell in cells))
    assert list(features) == [name] * kept + ["x"]


@pytest.mark.filterwarnings("error")
def test_a_measurement_is_not_taken_for_an_id(read):
    features, _ = read("ID,acid,mass index,kind\n1.5,1,20,a\n2.5,2,21,b\n")
    assert list(features) == ["ID", "acid", "mass index"]


def test_the_active_sheet_is_read_and_never_a_hidden_one(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "table.xlsx"
    for value, sheet in enumerate([book.active, book.create_sheet(), book.create_sheet("last")]):
        sheet.append(["x", "kind", *["wider"] * (value < 2)])
        sheet.append([value, "a", *[0] * (value < 2)])
    book.active, book.worksheets[0].sheet_state = 2, "hidden"
    book.save(path)
    with pytest.warns(TableWarning, match="only 'last' is read"):
        assert read_table(path, "kind")[0]["x"].tolist() == [2]
    book["last"]["B1"] = "notes"
    book.save(path)
    assert read_table(path, "kind")[0]["x"].tolist() == [1]


def test_the_command_compares_saves_draws_and_predicts(cli):
    iris = load_iris(as_frame=True)
    table = iris.data.iloc[::2, 2:].assign(
        species=["=" + iris.target_names[t] for t in iris.target[::2]]
    )
    table.to_csv("iris.csv", index=False)
    ran = cli(
        "qsvm",
        "iris.csv",
        "--label",
        "Species",
        "--folds",
        2,
        "--save",
        "m.npz",
        "--plot",
        "p.svg",
        "--json",
    )
    assert min(score["accuracy"] for score in json.loads(ran.out).values()) > 0.85
    assert "Decision boundary" in Path("p.svg").read_text()
    table.iloc[[0, -1], [1, 0]].to_csv("new.tsv", sep="\t", index=False)
    assert cli("qsvm", "new.tsv", "--model", "m.npz", "-o", "found.csv").code == 0
    assert Path("found.csv").read_text() == "row,prediction\n2,'=setosa\n3,'=virginica\n"
    assert cli("qsvm", "iris.csv", "--model", "m.npz", "-o", "iris.csv").code == 2
    assert "not a whole .npz" in cli("qsvm", "iris.csv", "--model", "iris.csv").err


@pytest.mark.parametrize("gap", ["", "NA", "?", "NaN", "#N/A", ".", "-", "<NA>", "#DIV/0!"])
def test_a_gap_stays_a_gap_and_a_row_without_a_label_is_named(read, gap):
    with pytest.warns(TableWarning, match="label is missing in row 4"):
        X, y = read(f"x,seat,kind\n1,{gap},a\n{gap},deck,b\n3,cabin,{gap}\n4,deck,b\n")
    assert (X.index.tolist(), y.tolist()) == ([2, 3, 5], ["a", "b", "b"])
    assert X.isna().to_dict("list") == {"x": [False, True, False], "seat": [True, False, False]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_text_as_excel_encodes_it(tmp_path, encoding):
    (tmp_path / "t.txt").write_bytes(
        "Größe (µm)\tArt\r\n1,5\tAdélie\r\n2\t€ ½\r\n".encode(encoding)
    )
    X, y = read_table(tmp_path / "t.txt", "art")
    assert (X.to_dict("list"), y.tolist()) == ({"Größe (µm)": [1.5, 2]}, ["Adélie", "€ ½"])


@pytest.mark.parametrize(
    ("text", "label", "first", "classes"),
    [
        ("1.5,3,oak\n2.5,?,elm\n3.5,1,oak\n\n", "last", [1.5, 2.5, 3.5], ["oak", "elm", "oak"]),
        ("  1.5  3 oak\n 12.5 1\telm\n", "3", [1.5, 12.5], ["oak", "elm"]),
        ("1,2,0\n3,4,1\n1,6,0\n", "1", [2, 4, 6], ["1", "3", "1"]),
        ("1,5;2;oak\n2,5;3;elm\n", "-1", [1.5, 2.5], ["oak", "elm"]),
        ("Trees\n\nlow, big, oak\nhigh, big, elm\n", 3, ["low", "high"], ["oak", "elm"]),
        ("x,y,kind\n1,2,oak\n3,4,elm\n", "last", [1, 3], ["oak", "elm"]),
        ("size,kind\nlow,oak\nlow,elm\n", "2", ["low", "low"], ["oak", "elm"]),
        ("0,1,2\n7,5,1\n8,6,0\n", "2", [7, 8], ["1", "0"]),
        ("x y kind\n1 2 oak\n3 4 elm\n", "kind", [1, 3], ["oak", "elm"]),
    ],
)
def test_a_label_by_its_place_loses_no_row_and_gains_none(tmp_path, text, label, first, classes):
    (tmp_path / "t.data").write_text(text)
    X, y = read_table(tmp_path / "t.data", label)
    assert (X.iloc[:, 0].tolist(), y.tolist()) == (first, classes)


@pytest.mark.parametrize("label", ["class", "0", "4"])
def test_a_file_without_a_header_says_how_to_name_its_label(tmp_path, label):
    (tmp_path / "t.data").write_text("1.5,3,oak\n2.5,2,elm\n3.5,1,oak\n")
    with pytest.raises(InputError, match="from 1 to 3"):
        read_table(tmp_path / "t.data", label)


def test_a_slip_in_the_first_row_does_not_make_it_a_header(tmp_path):
    (tmp_path / "t.data").write_text("about 1,3.5,2,oak\n2.5,2,1,elm\n3.5,1,1,oak\n")
    with pytest.raises(InputError, match="row 1, column 'column 1': 'about 1' is not"):
        read_table(tmp_path / "t.data", "last")


def test_the_saved_index_of_a_shuffled_frame_is_no_feature(tmp_path):
    (tmp_path / "t.csv").write_text("Unnamed: 0,a,y\n0,.3,p\n5,.1,p\n3,.2,q\n")
    with pytest.warns(TableWarning, match="left out"):
        assert list(read_table(tmp_path / "t.csv", "y")[0]) == ["a"]
