"""The quantum classifiers beside RBF SVMs on real tables, by nested cross-validation.

python studies/qsvm_comparison.py [--folds N] [--tables NAME ...]
"""

import argparse
import warnings

import pandas as pd

from qhw import qsvm
from qhw.study.models.qsvm import TABLES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--folds", type=int, default=5)
parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
options = parser.parse_args()
warnings.simplefilter("ignore", qsvm.ConcentrationWarning)  # the accuracy shows what it costs

classifiers = {
    "kernel, ideal": qsvm.KernelQSVC(),
    "kernel, no entangling gates": qsvm.KernelQSVC(pairs="none"),
    "kernel, ibm-kingston": qsvm.KernelQSVC("ibm-kingston", 1000),
    "kernel, google-willow": qsvm.KernelQSVC("google-willow", 1000),
    "variational, ideal": qsvm.VariationalQSVC(),
    "density matrix, ideal": qsvm.DensityMatrixSVC(),
    "density matrix, ibm-kingston": qsvm.DensityMatrixSVC("ibm-kingston", 1000),
    "RBF, the same 4 components": qsvm.TunedRbfSVC(4),
    "RBF, all features": qsvm.TunedRbfSVC(),
}
columns = {}
for name in options.tables:
    scores = qsvm.cross_validate(classifiers, *TABLES[name](return_X_y=True), count=options.folds)
    columns[name] = {
        key: f"{100 * s.mean():.1f} ± {100 * s.std(ddof=1):.1f}" for key, s in scores.items()
    }
print(pd.DataFrame(columns).to_string())
