"""Mirror circuits against a count of their errors."""

import qhw
from qhw.adapters.mirror import MirrorModel


def test_a_mirror_circuit_succeeds_about_as_often_as_it_meets_no_error():
    model, device = (
        MirrorModel(qubits=6, layers=10, circuits=2),
        qhw.load_device("quantinuum-h2-2023"),
    )
    ideal, noisy = (
        model.evaluate(qhw.study.Condition(d, None, 20_000), 0, {}).scores["success"]
        for d in (None, device)
    )
    assert ideal.value == 1
    no_error = (1 - 1.25 * 1.93e-3) ** 60 * (1 - 1.5 * 2.2e-4) ** 120 * (1 - 1.55e-3) ** 6
    assert no_error - 0.01 < noisy.value < no_error + 0.025
