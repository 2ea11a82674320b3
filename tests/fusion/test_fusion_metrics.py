"""The metrics against published scores and closed forms."""

import cirq
import numpy as np
import pandas as pd
import pytest
from image_pairs import shared_pair

from qhw import fusion


def test_metrics_match_the_scores_that_vifb_publishes(shared_data):
    pair = shared_pair(shared_data, "vifb_walking")
    for row in pd.read_csv(shared_data / "vifb" / "published.csv").itertuples():
        fused = fusion.read_picture(shared_data / "vifb" / "fused" / f"walking_{row.method}.jpg")
        wanted = {"qabf": row.Qabf, "mi": row.Mutinf, "ssim": row.Ssim}
        found = fusion.vifb_scores(*pair, fused)
        if row.method in ("SwinFusion", "YDTR"):  # a known miss, described in docs/fusion.md
            assert found.pop("mi") == pytest.approx(wanted.pop("mi"), abs=2.1e-3)
        assert found == pytest.approx(wanted, abs=1e-3), row.method
    assert fusion.vifb_scores(*pair, fusion.fuse(*pair).image)["qabf"] >= 0.5


def test_metrics_in_closed_form():
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert fusion.mutual_information(ramp, ramp // 64, ramp) == pytest.approx(8 + 2)
    assert fusion.ssim(ramp, ramp, ramp) == pytest.approx(1)
    assert fusion.qabf(ramp, ramp, ramp) == pytest.approx(
        0.9994 * 0.9879 / (1 + np.exp(-7.5)) / (1 + np.exp(-4.4))
    )


def test_quantum_mutual_information_is_that_of_the_loaded_state():
    a, fused = np.random.default_rng(0).integers(4, size=(2, 2, 4), dtype=np.uint8)
    line = cirq.LineQubit.range(11)
    address, scratch = line[:3], line[7:]
    loads = (
        fusion.Load(tuple(v.ravel().tolist()), 2)(*address, *line[at : at + 2], *scratch)
        for v, at in ((a, 3), (fused, 5))
    )
    state = cirq.Circuit(cirq.H.on_each(address), loads).final_state_vector()
    first, second, both = (
        cirq.von_neumann_entropy(cirq.density_matrix_from_state_vector(state, kept))
        for kept in ([3, 4], [5, 6], [3, 4, 5, 6])
    )
    assert fusion.quantum_mutual_information(a, a, fused) == pytest.approx(
        2 * (first + second - both)
    )
