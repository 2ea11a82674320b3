"""Rebuilds devices/ from the vendors' files: python scripts/build_catalogue.py CALIBRATIONS

CALIBRATIONS holds google/ (from cirq-google 1.7.0), ibm/ (from qiskit-ibm-runtime 0.52.1), and iqm/,
rigetti/ and ionq/ (from amazon-braket-examples). Of the last three, only the topology, the limits and
the price are kept.
"""

import datetime
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import qhw
from qhw.device import terms
from qhw.device.families import H2, UNCHECKED
from qhw.device.feedback import RESET_NOTE
from qhw.device.fidelity import jitter_khz, pauli_from_average
from qhw.device.importers.braket import FEED_FORWARD, ION_TRAP_NOTES, NO_ECHO, duration_note

GOOGLE = "Google Quantum AI, in cirq-google 1.7.0 (Apache-2.0)"
IBM = "IBM Quantum, in qiskit-ibm-runtime 0.52.1 (Apache-2.0)"
BRAKET = "Summary figures of the Amazon Braket device properties in amazon-braket-examples"
QUANTINUUM = "Summary figures from Quantinuum's quantinuum-hardware-specifications"
SUMMARY = "Built from summary figures, not a full calibration: all qubits and couplers are alike."

IMPORTED = {
    "google-rainbow": ("google/rainbow_2021_11_16_calibration.json", GOOGLE),
    "google-weber": ("google/weber_2021_11_03_calibration.json", GOOGLE),
    "google-willow": ("google/willow_pink_d7v1-2024_08_16_calibration.json", GOOGLE),
    **{
        f"ibm-{name}": (f"ibm/props_{name}.json", IBM)
        for name in ("manila", "hanoi", "sherbrooke", "kingston", "miami")
    },
}
# The file with the topology; median average infidelities for one and two qubits; T1; T2 without
# and with an echo, if that is known; readout.
MEDIANS = {
    "iqm-garnet": ("iqm/garnet_2026-05-05.json", 6.9e-4, 4.1e-3, 37.8, (8.5, 19.2), 0.019),
    "rigetti-ankaa": ("rigetti/ankaa-3_2026-04-01.json", 1.4e-3, 1.5e-2, 36.4, (20.0, None), 0.030),
}
# The date and qubits; average infidelities for one qubit, two and transport; readout of 0 and 1.
QUANTINUUM_H2 = {
    "quantinuum-h2": ("2024-05-20", 56, 3.4e-5, 1.36e-3, 5.0e-4, (5e-4, 2.5e-3)),
    "quantinuum-h2-2023": ("2023-03-10", 32, 2.7e-5, 1.93e-3, 2.2e-4, (9e-4, 2.2e-3)),
}
FREE_FEEDBACK = "Other ions are taken to lose nothing while one is measured or reset."
ZERO_ANGLE_SHARE = 0.26
ZZ_GROWTH = (
    "A ZZ gate's error grows in a straight line with its angle, from 26% of the calibrated one, as "
    "H2's did in 2023 (0.5e-3 to 1.9e-3; Moses et al.)."
)


def devices(calibrations: Path) -> Iterator[qhw.Device]:
    for name, (file, credit) in IMPORTED.items():
        device = qhw.load_device(calibrations / file)
        yield replace(device, name=name, source=f"{credit}: {Path(file).name}")

    for name, (file, one, two, t1_us, (ramsey_us, echo_us), readout) in MEDIANS.items():
        device = qhw.load_device(calibrations / file)
        figures = {
            "t1_us": t1_us,
            "t2_us": echo_us or ramsey_us,
            "jitter_khz": round(jitter_khz(ramsey_us, echo_us or ramsey_us), 3),
            "readout_0_to_1": readout,
            "readout_1_to_0": readout,
        }
        yield replace(
            device,
            name=name,
            source=BRAKET,
            assumptions=(
                SUMMARY,
                duration_note(name.split("-")[0]),
                *([] if echo_us else [NO_ECHO]),
                *([] if device.feedback_ns is None else [FEED_FORWARD]),
            ),
            qubits=tuple(replace(q, pauli_error=pauli(one, 1), **figures) for q in device.qubits),
            couplers=tuple(replace(c, pauli_error=pauli(two, 2)) for c in device.couplers),
        )

    forte = ion_trap(
        36,
        1e-4,
        7.5e-3,
        one_qubit_gates=("gpi2", "gpi"),
        readout_error=4.5e-3,
        t1_us=188e6,
        t2_us=0.95e6,
        one_qubit_ns=63e3,
        two_qubit_ns=650e3,
        readout_ns=250e3,
    )
    yield replace(
        forte,
        name="ionq-forte",
        noise_range=UNCHECKED,
        source=BRAKET,
        date=datetime.date(2026, 5, 3),
        service=qhw.load_device(calibrations / "ionq/forte-enterprise_2026-05-03.json").service,
    )

    for name, (date, qubits, one, two, transport, readout) in QUANTINUUM_H2.items():
        times = "one_qubit_ns", "two_qubit_ns", "readout_ns", "reset_ns", "feedback_ns"
        untimed = dict.fromkeys(times, 0.0)
        device = ion_trap(
            qubits,
            one,
            two,
            one_qubit_gates=("phased_x",),
            readout_error=readout,
            transport_error=pauli(transport, 1),
            **untimed,
        )
        note = (
            "No durations or coherence times are given; the transport error stands for all waiting."
        )
        assumptions = (SUMMARY, ZZ_GROWTH, note, RESET_NOTE, FREE_FEEDBACK)
        couplers = tuple(replace(c, zero_angle_share=ZERO_ANGLE_SHARE) for c in device.couplers)
        yield replace(
            device,
            couplers=couplers,
            noise_range=H2,
            service=terms.QUANTINUUM,
            name=name,
            source=QUANTINUUM,
            date=date,
            assumptions=assumptions,
        )


def pauli(average_infidelity: float, qubits: int) -> float:
    return round(pauli_from_average(average_infidelity, qubits), 12)


def ion_trap(qubits: int, one: float, two: float, **figures: object) -> qhw.Device:
    errors = {"one_qubit_error": pauli(one, 1), "two_qubit_error": pauli(two, 2)}
    device = qhw.what_if_device("all-to-all", qubits, two_qubit_gate="zz", **errors, **figures)
    return replace(device, assumptions=(SUMMARY, *ION_TRAP_NOTES))


if __name__ == "__main__":
    for built in devices(Path(sys.argv[1])):
        qhw.save_device(built, Path(__file__).parent.parent / "devices" / f"{built.name}.json")
