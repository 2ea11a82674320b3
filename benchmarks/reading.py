"""Reading OpenQASM, beside Qiskit's and Cirq's readers. All run on one core, so times are CPU time."""

import random
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cirq
from cirq.contrib.qasm_import import circuit_from_qasm
from qiskit import qasm2, qasm3
from qiskit.quantum_info import Operator
from sympy.core.cache import clear_cache

import qhw
from benchmarks.timing import run_tables, table

GATES = 20_000
SLOW_GATES = 1_000  # for Cirq, and for Qiskit in version 3
HEADERS = {
    2: 'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg q[{}];\n',
    3: 'OPENQASM 3.0;\ninclude "stdgates.inc";\nqubit[{}] q;\n',
}
# What a file declares, and the statements that it takes turns with. Each {x} is a new angle.
KINDS = {
    "rz, ry, cx": ("", ["rz({x}) {a};", "ry({x}) {a};", "cx {a}, {b};"]),
    "u3": ("", ["u3({x}, {x}, {x}) {a};"]),
    "multiples of pi": ("", ["rz(pi*{x}) {a};", "rx(pi*{x}) {a};"]),
    "a vendor's gate": (
        "gate r(t, u) a { rz(-u) a; rx(t) a; rz(u) a; }\n",
        ["r({x}, {x}) {a};", "cz {a}, {b};"],
    ),
    "the file's own gate": ("gate tilt(t, u) a { ry(t) a; rz(u) a; }\n", ["tilt({x}, {x}) {a};"]),
    "inputs": ("input float w;\n", ["rz({x}*w + {x}) {a};", "ry({x}*w) {a};", "cx {a}, {b};"]),
}


class _Angle:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng

    def __format__(self, _: str) -> str:
        return f"{self._rng.uniform(-3, 3):.15f}"


def program(kind: str, version: int, gates: int, width: int = 20) -> str:
    rng, (declarations, statements) = random.Random(0), KINDS[kind]
    pairs = (rng.sample(range(width), 2) for _ in range(gates))
    lines = (
        statements[at % len(statements)].format(x=_Angle(rng), a=f"q[{a}]", b=f"q[{b}]")
        for at, (a, b) in enumerate(pairs)
    )
    return HEADERS[version].format(width) + declarations + "\n".join(lines)


def from_file(reader: Callable[[Path], Any], text: str) -> tuple[float, Any]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "circuit.qasm")).write_text(text)
        clear_cache()
        start = time.process_time()
        circuit = reader(path)
        return time.process_time() - start, circuit


def rate(reader: Callable[[Path], Any], kind: str, version: int, gates: int) -> str:
    text = program(kind, version, gates)
    return f"{gates / min(from_file(reader, text)[0] for _ in range(3)):,.0f}"


def require_agreement(kind: str, version: int, qiskits: Callable[[Path], Any]) -> None:
    text = program(kind, version, 60, width=4)
    ours, theirs = (from_file(reader, text)[1] for reader in (qhw.read_circuit, qiskits))
    wanted = Operator(theirs.assign_parameters([0.7] * theirs.num_parameters)).reverse_qargs().data
    found = cirq.unitary(cirq.resolve_parameters(ours, {"w": 0.7}))
    cirq.testing.assert_allclose_up_to_global_phase(found, wanted, atol=1e-7)


def rows() -> Iterator[list[Any]]:
    for kind in KINDS:
        for version, qiskits in ((2, qasm2.load), (3, qasm3.load))[kind == "inputs" :]:
            require_agreement(kind, version, qiskits)
            cirqs = "not run"
            if kind != "inputs":
                cirqs = rate(
                    lambda path: circuit_from_qasm(path.read_text()), kind, version, SLOW_GATES
                )
            yield [
                kind,
                version,
                rate(qhw.read_circuit, kind, version, GATES),
                rate(qiskits, kind, version, GATES if version == 2 else SLOW_GATES),
                cirqs,
            ]


def gates() -> None:
    warnings.simplefilter("ignore", FutureWarning)  # Cirq's reader gives one for each defined gate
    headings = ["gates", "version", "qhw", "Qiskit", "Cirq"]
    table("Gates read in a second, each with angles of its own", headings, rows())


if __name__ == "__main__":
    run_tables(gates=gates)
