"""The limits and prices that vendors publish apart from their calibrations. docs/bill.md lists them."""

import datetime

from qhw.device.service import Price, Service

IBM = Service(
    job_overhead_s=2.0,
    max_job_shots=10_000_000,
    max_job_seconds=3 * 3600,
    source="IBM's guides to job limits and usage",
    price=Price(
        per_second=1.6,
        source="IBM's Pay-As-You-Go plan, as listed in api-evangelist/ibm-quantum",
        date=datetime.date(2026, 5, 25),
    ),
)

BRAKET_TASK_USD = 0.3
"""The same for every chip. A program set is one task."""

QUANTINUUM = Service(
    max_shots=10_000,
    max_job_circuits=1,
    source="pytket-quantinuum 0.59",
    # HQC = 5 + shots (pulses + 10 two-qubit gates + 5 preparations and measurements) / 5000
    price=Price(
        currency="HQC",
        per_job=5,
        per_pulse=1 / 5000,
        per_two_qubit_gate=10 / 5000,
        per_measurement=5 / 5000,
        source="Quantinuum's formula for credits, in Azure Quantum's documentation",
        date=datetime.date(2023, 8, 7),
    ),
)
