"""Reading and previewing a study."""

from pathlib import Path

import pytest

from qhw.core.errors import InputError
from qhw.study import (
    load_study,
)


@pytest.mark.parametrize(
    ("top", "own", "message"),
    [
        ("effort = 2", "", "effort has no effect"),
        ("seed = 1", "", "did you mean seeds"),
        ("", "shot = 5", "did you mean shots"),
        ("", 'mitigation = "zen"', "mitigation 'zen'"),
        ('without = "readot"', "", "Did you mean 'readout'"),
        ("noise_scales = [1, 1]", "", "listed 2 times"),
        ("", '[[models]]\nmodel = "qsvn"', "Did you mean 'qsvm'"),
        ("", '[[models]]\nmodel = "fusion"\nrule = "selct"', "Did you mean 'select'"),
        ("", '[[models]]\nmodel = "qsvm"\ndata = "irs"', "Did you mean 'iris'"),
        ("", '[[models]]\nmodel = "gan"\nrecipe = { step = 1 }', "did you mean steps"),
        ("", 'devices = { topology = "line", qubit = 3 }', "qubits is missing"),
        ("", "shots = 5\nsweep = { shots = [1, 2] }", "shots is both set and swept"),
        ("", "params = { theta = 1 }", "theta, which is no symbol"),
        ("", '[[models]]\nmodel = "qsvm"\nlayers = 2', "layers is only for"),
        ("", '[[models]]\nmodel = "qsvm"\nlabel = "kind"', "label is only for"),
        ("", '[[models]]\nmodel = "qsvm"\ndata = "paper"\nqubits = 3', "qubits is only for"),
        ("", '[[models]]\nmodel = "fusion"\nsweep = { precision = [5, 6] }', "precision is only"),
        ("", '[[models]]\nmodel = "gan"\ndrift = 0.1', "drift is only for"),
        (f"seeds = {list(range(999))}", f"shots = {list(range(1, 99))}", "the limit is"),
    ],
)
def test_a_mistake_is_refused_before_any_work(study_file, top, own, message):
    with pytest.raises(InputError, match=message):
        load_study(study_file(top, own))


def test_a_dry_run_lists_cells_misfits_and_the_bill(study_file, cli):
    ran = cli("study", "run", study_file(own='[[models]]\nmodel = "fusion"'), "--dry-run")
    assert "does not fit: it needs 15 qubits" in ran.out
    assert "real ibm-manila: 1 circuit and 1,000 shots" in ran.out
    assert not Path("results").exists()
