"""The bill."""

import numpy as np
import pytest

import qhw
from qhw import qsvm


def test_a_kernels_bill_counts_every_pair():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = qsvm.KernelQSVC("ibm-kingston", 1000, bandwidth=0.3, C=1).fit(X[:200], X[:200, 0] > 0)
    request = model.request(X[200:])
    found = qhw.bill(request)
    assert (found.circuits, found.shots) == (2 * 40_000, 40_000 * 1000)
    assert found.seconds == pytest.approx(4e7 * (request.target.duration_ns * 1e-9 + 250e-6) + 800)
    mitigated = qhw.bill(request._replace(mitigation="zne"))
    assert (mitigated.circuits, mitigated.shots) == (3 * found.circuits, found.shots)
