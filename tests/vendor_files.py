"""Small calibrations in each vendor's own form."""

import json

import qhw


def figure(name, value, unit=""):
    return {"name": name, "value": value, "unit": unit}


def ibm_properties():
    """Three qubits in a line. The last has no T1 or T2, and the first a T2 above 2 T1."""
    readout = [figure("prob_meas1_prep0", 0.01), figure("prob_meas0_prep1", 0.03)]
    times = [[figure("T1", t1, "us"), figure("T2", t2, "us")] for t1, t2 in ((50, 300), (150, 80))]

    def gate(name, qubits, error, ns):
        parameters = [figure("gate_error", error), figure("gate_length", ns, "ns")]
        return {"gate": name, "qubits": qubits, "parameters": parameters}

    return {
        "backend_name": "ibm_tiny",
        "last_update_date": "2026-01-02T03:04:05Z",
        "qubits": [readout + extra for extra in (*times, [])],
        "gates": [
            *(gate("sx", [qubit], 2e-4, 30) for qubit in range(3)),
            gate("ecr", [1, 0], 8e-3, 500),
            gate("ecr", [1, 2], 1, 500),
        ],
    }


def braket_properties():
    def entry(name, value):
        return {"fidelityType": {"name": name}, "fidelity": value}

    qubit = {
        "T1": {"value": 4e-5, "unit": "S"},
        "T2": {"value": 2e-5, "unit": "S"},
        "oneQubitFidelity": [
            entry("RANDOMIZED_BENCHMARKING", 0.999),
            entry("READOUT", 0.98),
            entry("READOUT_ERROR_0_TO_1", 0.01),
            entry("READOUT_ERROR_1_TO_0", 0.03),
        ],
    }
    pairs = {
        pair: {
            "twoQubitGateFidelity": [
                {"gateName": "Two_Qubit_Clifford", "fidelity": 0.9},
                {"gateName": "CZ", "fidelity": fidelity},
            ]
        }
        for pair, fidelity in (("1-2", 0.996), ("2-3", 0.5))
    }
    return {
        "braketSchemaHeader": {"name": "braket.device_schema.iqm.iqm_device_capabilities"},
        "service": {"updatedAt": "2026-05-05T00:00:00"},
        "paradigm": {"nativeGateSet": ["cz", "prx"]},
        "standardized": {
            "oneQubitProperties": dict.fromkeys("123", qubit),
            "twoQubitProperties": pairs,
        },
    }


def ionq_properties():
    return {
        "braketSchemaHeader": {"name": "braket.device_schema.ionq.ionq_device_capabilities"},
        "service": {},
        "paradigm": {"nativeGateSet": ["GPI", "GPI2", "ZZ"], "qubitCount": 3},
        "provider": {
            "fidelity": {"1Q": {"mean": 0.9999}, "2Q": {"mean": 0.992}, "spam": {"mean": 0.995}},
            "timing": {"T1": 100, "T2": 1, "1Q": 6e-5, "2Q": 6e-4, "readout": 2e-4},
        },
        "standardized": {"twoQubitGateFidelity": [{"fidelity": 0.99}]},
    }


def google_calibration():
    def metric(name, value, *targets):
        return {"name": name, "targets": targets, "values": [{"doubleVal": value}]}

    singles = {
        "single_qubit_idle_t1_micros": 20,
        "single_qubit_rb_incoherent_error_per_gate": 1e-3,
        "single_qubit_rb_pauli_error_per_gate": 1.5e-3,
        "single_qubit_p00_error": 0.01,
        "single_qubit_p11_error": 0.05,
    }
    metrics = [metric(name, value, q) for name, value in singles.items() for q in ("4_5", "4_6")]
    metrics.append(
        metric("two_qubit_parallel_cz_gate_xeb_pauli_error_per_cycle", 8e-3, "4_5", "4_6")
    )
    return {"cirq_type": "Calibration", "metrics": {"metrics": metrics}}


def loaded(tmp_path, data):
    (tmp_path / "chip.json").write_text(json.dumps(data))
    return qhw.load_device(tmp_path / "chip.json")
