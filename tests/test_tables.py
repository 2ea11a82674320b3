"""Tables as people save them, and `qhw qsvm`."""

import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from qhw.core.errors import InputError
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
        ("x,kind\n1,a\n,b\n", "row 3, column 'x': the value is missing"),
        ("x,kind\n1,a\ntall,b\n", "row 3, column 'x': 'tall' is not a number"),
        ("x,kind\n1,a\ninf,b\n", "row 3, column 'x'"),
        ("x,kind\n1,a\n2\n", "row 3, column 'kind': the value is missing"),
        ("x,kind\n1,5,a\n", "has no name"),
        ("x;kind\n1,234;a\n2,500;b\n", "decimal or thousands"),
        ("x;kind\n1,5;a\n2.5;b\n", "mixes decimal marks"),
        ("x,kind\n1,Cat\n2,cat\n", "also spelled"),
        ("x,kinds\n1,a\n", "Did you mean 'kinds'"),
        ("x,kind\n", "no row"),
    ],
)
def test_a_doubtful_table_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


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
