"""The paper's data set, which the feature map separates by construction."""

import math

import numpy as np
from scipy.stats import unitary_group

from qhw.core.errors import InputError, require_count
from qhw.core.seeds import Seed, random_generator
from qhw.engines import states
from qhw.qsvm.feature_map import zz_feature_map

_GRID, _GAP = 100, 0.3


def paper_data(
    train: int = 20, test: int = 20, seed: Seed = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """X_train, X_test, y_train, y_test, with `train` and `test` distinct points for each label.

    The points lie on a 100 × 100 grid over [0, 2π)². The label is the sign of ⟨φ(x)|V† Z₁Z₂ V|φ(x)⟩
    for a random unitary V, and points where its magnitude is below 0.3 are left out.
    """
    rng = random_generator(seed)
    count = require_count("train", train) + require_count("test", test)
    points = np.indices((_GRID, _GRID)).reshape(2, -1).T * (2 * math.pi / _GRID)
    phi = states(zz_feature_map(2), {"x0": points[:, 0], "x1": points[:, 1]})
    parity = np.abs(phi @ unitary_group.rvs(4, random_state=rng).T) ** 2 @ [1, -1, -1, 1]
    sides = [rng.permutation(np.flatnonzero(label * parity >= _GAP)) for label in (1, -1)]
    if (most := min(map(len, sides))) < count:
        raise InputError(
            f"This unitary leaves {most} points for a label, not {count}. Ask for fewer."
        )
    first, second = (
        rng.permutation(np.concatenate([side[part] for side in sides]))
        for part in (slice(train), slice(train, count))
    )
    labels = np.sign(parity).astype(int)
    return points[first], points[second], labels[first], labels[second]
