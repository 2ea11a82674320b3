"""Two-class SVMs for several values of C at once, which is what tuning needs.

It is libsvm's method (Fan, Chen and Lin, 2005), but each solution starts the next. Tuning solves
hundreds of small problems, on which scikit-learn's checks alone take longer than all of this.
"""

import numpy as np

from qhw.core.jit import kernel

_TOLERANCE, _LEAST_CURVATURE = 1e-3, 1e-12  # as in libsvm
_STEPS_A_ROW = 2000


@kernel(nogil=True, error_model="numpy")
def penalty_path(
    matrix: np.ndarray, is_second: np.ndarray, weights: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The signed dual coefficients as [penalties, rows], and the intercepts. Penalties must rise."""
    rows = len(matrix)
    path, intercepts = np.zeros((len(penalties), rows)), np.zeros(len(penalties))
    coef, diagonal = np.zeros(rows), np.diag(matrix).copy()
    misses = np.where(is_second, 1.0, -1.0)  # each row's label less its score
    for at in range(len(penalties)):
        high = np.where(is_second, penalties[at] * weights, 0.0)
        low = high - penalties[at] * weights
        most = least = 0.0
        for _ in range(_STEPS_A_ROW * rows):
            up, most = 0, -np.inf
            for row in range(rows):
                if misses[row] > most and coef[row] < high[row]:
                    up, most = row, misses[row]
            down, least, best, step = 0, np.inf, 0.0, 0.0
            for row in range(rows):
                if coef[row] > low[row]:
                    least, gap = min(least, misses[row]), most - misses[row]
                    bend = max(diagonal[up] + diagonal[row] - 2 * matrix[up, row], _LEAST_CURVATURE)
                    if gap > 0 and gap * gap > best * bend:
                        down, best, step = row, gap * gap / bend, gap / bend
            if most - least < _TOLERANCE:
                break
            above, below = high[up] - coef[up], coef[down] - low[down]
            step = min(step, above, below)
            coef[up] = high[up] if step == above else coef[up] + step
            coef[down] = low[down] if step == below else coef[down] - step
            for row in range(rows):
                misses[row] -= step * (matrix[up, row] - matrix[down, row])
        path[at], intercepts[at] = coef, (most + least) / 2
    return path, intercepts
