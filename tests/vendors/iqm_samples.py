"""Saves what IQM's client makes, into the folder given. It runs where qhw cannot be installed."""

import datetime
import json
import sys
import uuid
from pathlib import Path

from iqm.qiskit_iqm import transpile_to_IQM
from iqm.qiskit_iqm.fake_backends.fake_garnet import IQMFakeGarnet
from iqm.qiskit_iqm.qiskit_to_iqm import MeasurementKey
from iqm.station_control.interface.models import (
    CircuitMeasurementCounts,
    ObservationSetWithObservations,
)
from qiskit import QuantumCircuit

WHEN = datetime.datetime(2026, 7, 1, 12, tzinfo=datetime.UTC)


def results(qasm):
    circuit, backend = QuantumCircuit.from_qasm_str(qasm), IQMFakeGarnet()
    result = backend.run(transpile_to_IQM(circuit, backend), shots=200).result()
    # The service's own forms, with the keys that IQM's adapter sends, from the same counts.
    keys = [str(MeasurementKey.from_clbit(bit, circuit)) for bit in circuit.clbits]
    counts = {bits.replace(" ", ""): n for bits, n in result.get_counts().items()}
    shots = [bits[::-1] for bits, n in counts.items() for _ in range(n)]
    histogram = CircuitMeasurementCounts(measurement_keys=keys[::-1], counts=counts)
    return {
        "iqm-qiskit": result.to_dict(),
        "iqm-shots": [{key: [[int(shot[at])] for shot in shots] for at, key in enumerate(keys)}],
        "iqm-counts": [histogram.model_dump(mode="json")],
    }


def quality_metrics():
    """Made-up figures, under the names that IQM's service uses."""
    figures = {
        "metrics.irb.cz.crf_crf.QB2__QB1.fidelity:par=d2": 0.992,
        "metrics.irb.cz.crf_crf.QB2__QB3.fidelity:par=d2": 0.98,
        "metrics.rb.clifford.uz_cz.QB2__QB1.fidelity:par=d2": 0.95,
    }
    for k in (1, 2, 3):
        figures |= {
            f"characterization.model.QB{k}.t1_time": k * 2e-5,
            f"characterization.model.QB{k}.t2_time": 8e-6,
            f"characterization.model.QB{k}.t2_echo_time": 2e-5,
            f"metrics.rb.prx.drag_crf_sx.QB{k}.fidelity:par=d2": 1 - k * 1e-3,
            f"metrics.ssro.measure.constant.QB{k}.fidelity": 0.98,
            f"metrics.ssro.measure.constant.QB{k}.error_0_to_1": 0.01,
            f"metrics.ssro.measure.constant.QB{k}.error_1_to_0": 0.03,
        }
    observations = [
        {"dut_field": name, "value": value, "unit": "s" * name.endswith("time")}
        | {"observation_id": at, "created_timestamp": WHEN, "modified_timestamp": WHEN}
        | {"invalid": "QB2__QB3" in name}
        for at, (name, value) in enumerate(figures.items())
    ]
    return ObservationSetWithObservations(
        observation_set_type="quality-metric-set",
        dut_label="made-up",
        observation_set_id=uuid.UUID(int=1),
        created_timestamp=WHEN,
        end_timestamp=WHEN,
        observations=observations,
    )


if __name__ == "__main__":
    documents = results(sys.stdin.read())
    documents["iqm-metrics"] = quality_metrics().model_dump(mode="json")
    for name, document in documents.items():
        Path(sys.argv[1], f"{name}.json").write_text(json.dumps(document, default=str) + "\n")
