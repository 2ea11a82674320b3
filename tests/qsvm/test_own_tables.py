"""Tables with words, gaps, IDs and free text, by function, command and study."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from qhw import qsvm, study
from qhw.core.errors import InputError
from qhw.core.tables import TableWarning

pytestmark = pytest.mark.filterwarnings("ignore::qhw.core.tables.TableWarning")


def voyage(rows=60, seed=0):
    """Made up. Only the seat tells who lived, and the rows are sorted by that."""
    rng, lived = np.random.default_rng(seed), np.arange(rows) >= rows * 0.6
    age = rng.integers(1, 80, rows) + 0.5
    age[::7] = np.nan
    return pd.DataFrame(
        {
            "TravellerId": np.arange(1, rows + 1),
            "name": [f"Doe, J. {n}" for n in rng.permutation(rows)],
            "seat": np.where(lived, "cabin", "deck"),
            "age": age,
            "ticket": [f"PC {n}" if n % 4 == 0 else str(n) for n in rng.permutation(rows) + 900],
            "port": rng.choice(np.array(["1", "2", "3+", None]), rows, p=[0.5, 0.2, 0.2, 0.1]),
            "lived": np.where(lived, "yes", "no"),
        }
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_preparation_is_scikit_learns_on_the_training_rows(seed):
    train, test = (voyage(n, seed + n)[["age", "port"]].fillna(np.nan) for n in (41, 20))
    words = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    steps = (SimpleImputer(strategy="median"), ["age"]), (words, ["port"])
    wanted = make_column_transformer(*steps, sparse_threshold=0).fit(train).transform(test)
    found = qsvm.Preparation.of(train)(test)
    assert sorted(found.T.tolist()) == sorted(wanted.T.tolist())


def test_each_fold_fills_its_gaps_from_its_own_training_rows():
    seen = []

    class Watched(qsvm.DensityMatrixSVC):
        def fit(self, X, y):
            seen.append((super().fit(X, y).preparation_.columns[0].fill, X["age"].dropna()))
            return self

    table = voyage()
    qsvm.cross_validate({"": Watched(C=1)}, table[["age", "seat"]], table["lived"])
    assert len({fill for fill, _ in seen}) > 1
    assert all(fill == ages.quantile(0.5, interpolation="lower") for fill, ages in seen)


def test_a_frame_from_pandas_is_fitted_as_it_is_and_saved_with_its_preparation(tmp_path):
    table, new = voyage(), voyage(20, seed=1)
    with pytest.warns(TableWarning, match="'TravellerId' is an ID"):
        model = qsvm.DensityMatrixSVC(C=1).fit(table.drop(columns="lived"), table["lived"])
    assert model.preparation_.left_out == ["TravellerId", "name", "ticket"]
    assert "'age': 9 gaps filled with the median" in str(model.preparation_)
    model.save(tmp_path / "m.npz")
    loaded, answers = qsvm.load_classifier(tmp_path / "m.npz"), new.pop("lived")
    assert loaded.score(new.assign(seat=new["seat"].str.upper()), answers) == 1
    with pytest.warns(TableWarning, match="no 'raft' in training"):
        assert set(loaded.predict(new.assign(seat="raft"))) == {"no"}
    with pytest.raises(InputError, match="column 'age': 'old' is not a number"):
        loaded.predict(new.assign(age="old"))


def test_the_command_says_what_it_did_and_predicts_new_rows(cli):
    warnings.simplefilter("default", TableWarning)
    voyage().to_csv("voyage.csv", index=False)
    options = "--classifier density --qubits 1 --device ibm-manila --folds 2 --json"
    ran = cli("qsvm", "voyage.csv", "--label", "lived", "--save", "m.npz", *options.split())
    assert json.loads(ran.out)["ideal"]["balanced_accuracy"] > 0.9
    for said in ("'TravellerId' is an ID", "'name' is free text", "'age': 9 gaps", "'port': 3 cat"):
        assert said in ran.err
    Path("new.csv").write_text("port,age,seat,lived\n1,,cabin,yes\n3+,30,deck,\n2,9,deck,no\n")
    ran = cli(
        "qsvm", "new.csv", "--model", "m.npz", "--label", "lived", "--probabilities", "--json"
    )
    rows = json.loads(ran.out)
    assert [(r["prediction"], r["P(yes)"] > 0.5) for r in rows] == [
        ("yes", True),
        *[("no", False)] * 2,
    ]
    assert "'age': 1 gap filled" in ran.err
    assert "accuracy 1.000" in ran.err


def test_a_file_without_a_header_trains_and_predicts(cli):
    table = voyage()[["lived", "seat", "age"]]
    table.insert(0, "code", np.random.default_rng(0).integers(10**6, 10**7, len(table)))
    table.to_csv("t.data", index=False, header=False, na_rep="?")
    X, y = qsvm.read_table("t.data", "2")
    assert (list(X), len(X)) == (["column 3", "column 4"], 60)
    qsvm.DensityMatrixSVC(C=1).fit(X, y).save("m.npz")
    table[["seat", "age"]].to_csv("bare.data", index=False, header=False, na_rep="?")
    for name in ("t.data", "bare.data"):
        rows = json.loads(cli("qsvm", name, "--model", "m.npz", "--json").out)
        assert [row["prediction"] for row in rows] == y.tolist()


@pytest.mark.slow
def test_a_study_takes_the_table_its_weights_and_a_metric(tmp_path):
    voyage().assign(mass=np.arange(60) % 3).to_csv(tmp_path / "t.csv", index=False)
    entry = {"model": "qsvm", "classifier": "projected", "data": str(tmp_path / "t.csv")}
    entry |= {"label": "lived", "weight": "mass", "metric": "roc_auc", "probabilities": True}
    entry |= {"class_weight": {"yes": 2}, "words": "port"}
    results = study.run_study(
        study.Study(name="own", devices="ibm-manila", models=[entry]), tmp_path / "out"
    )
    table = results.table().set_index(["device", "metric"])["value"].sort_index()
    assert table["ibm-manila", "roc_auc"].min() > 0.9
    assert table["chance", "roc_auc"].item() == 0.5
    assert table["ibm-manila", "log_loss"].max() < 0.5
    study.write_outputs(results)
    report = (tmp_path / "out" / "report.html").read_text()
    assert all(said in report for said in ("is an ID", "gaps filled with the median", "ROC AUC"))
