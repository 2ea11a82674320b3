"""Only TensorFlow Quantum's own engines need it."""

import json
import sys

import cirq
import numpy as np
import pytest
import sympy

from qhw import training
from qhw.core.errors import PlatformError, UnusedWarning


@pytest.mark.tensorflow
@pytest.mark.portable
@pytest.mark.parametrize("engine", ["tfq-adjoint", "tfq-trajectories"])
def test_its_engine_is_refused_by_name_but_a_layer_saved_with_it_opens(engine, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_quantum", None)  # as if it were not installed
    q, (x, w) = cirq.LineQubit(0), sympy.symbols("x w")
    arguments = cirq.Circuit(cirq.ry(x + w)(q)), cirq.Z(q), [x]
    with pytest.raises(PlatformError, match="Linux on x86-64"):
        training.QuantumLayer(*arguments, engine=engine)

    config = training.QuantumLayer(*arguments).get_config()
    saved = config | {"qhw": json.dumps(json.loads(config["qhw"]) | {"engine": engine})}
    with pytest.warns(UnusedWarning, match=f"{engine}.* runs on (transfer|batched)"):
        layer = training.QuantumLayer.from_config(saved)
    layer.set_weights([np.array([0.3])])
    assert float(layer(np.array([[0.7]]))[0, 0]) == pytest.approx(np.cos(1), abs=1e-5)
    assert layer.get_config() == saved


def test_without_tensorflow_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    assert "pip install tensorflow" in training.why_unavailable()
    assert training.why_no_tfq()
