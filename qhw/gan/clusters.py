"""A mixture of Gaussians over an autoencoder's codes."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from qhw.core.errors import InputError

_CODES_A_CLUSTER = 40
_ROUNDS = 10  # of expectation maximisation
_MOST_CODES = 20_000
_LEAST_VARIANCE = 1e-3


class Clusters(NamedTuple):
    """`roots` are the Cholesky factors of the covariances."""

    shares: np.ndarray
    centres: np.ndarray
    roots: np.ndarray

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        chosen = rng.choice(len(self.shares), count, p=self.shares)
        codes = rng.standard_normal((count, self.centres.shape[1]))
        for cluster, (centre, root) in enumerate(zip(self.centres, self.roots, strict=True)):
            codes[chosen == cluster] = centre + codes[chosen == cluster] @ root.T
        return codes


def fit_clusters(codes: np.ndarray, most: int, rng: np.random.Generator) -> Clusters:
    """At most one for every 40 distinct codes."""
    if len(codes) < 2:
        raise InputError("A latent GAN needs at least 2 images.")
    codes = rng.permutation(codes)[:_MOST_CODES].astype(float)
    count = min(most, max(1, len(np.unique(codes.round(3), axis=0)) // _CODES_A_CLUSTER))
    seed = int(rng.integers(2**31))
    found = GaussianMixture(count, reg_covar=_LEAST_VARIANCE, max_iter=_ROUNDS, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        found.fit(codes)
    return Clusters(found.weights_, found.means_, np.linalg.cholesky(found.covariances_))
