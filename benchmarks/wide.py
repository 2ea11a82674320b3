"""Whole chips, beside other Pauli-propagation codes, in CPU time on one thread.

A is IBM's kicked Ising model on 127 qubits. B is 8 layers of RY, RZ and CZ on 100 of them, and its
observable the mean ⟨Z⟩. A peer runs once, at a threshold that is known to suffice. qhw's time is that
of the public call, with all the thresholds that it tries and its error estimate.
"""

import os

os.environ.update(
    OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1", monoprop_NUM_THREADS="1", monoprop_PARTITIONS="1"
)

import signal
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cirq
import numpy as np
import sympy

import qhw
from benchmarks.timing import in_a_fork, ratio, run_tables, shown, table
from studies.kicked_ising import OBSERVABLES, QUBITS, eagle_pairs

PAULI = "pauli-propagation"
LIMIT = 15  # CPU seconds for a peer
_SECONDS_OF_REPEATS, _ERROR_WITHOUT_A_PEER = 1, 1e-4


class Workload(NamedTuple):
    """
    Attributes:
        angles: [layer, qubit, axis].
        coupling: "zz" for RZZ(−π/2), or "cz".
        exact: For A from Begušić, Gray and Chan (2024); for B from qhw, to 7e-5.
    """

    angles: np.ndarray
    axes: str
    coupling: str
    strings: list[cirq.PauliString]
    error: float = 0.0
    exact: float = np.nan

    @property
    def width(self) -> int:
        return self.angles.shape[1]

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return [pair for pair in eagle_pairs() if max(pair) < self.width]

    @property
    def texts(self) -> list[str]:
        return ["".join(str(s.get(q, "I")) for q in QUBITS[: self.width]) for s in self.strings]

    def gates(self) -> Iterator[tuple[str, tuple[int, ...], Any]]:
        pairs = self.pairs
        for layer in self.angles:
            for qubit, angles in enumerate(layer):
                yield from ((axis, (qubit,), t) for axis, t in zip(self.axes, angles, strict=True))
            yield from ((self.coupling, pair, -np.pi / 2) for pair in pairs)
            yield from (("noise", (q,), self.error) for q in range(self.width) if self.error)

    def in_cirq(self) -> tuple[cirq.FrozenCircuit, cirq.PauliSum]:
        kinds = {"x": cirq.rx, "y": cirq.ry, "z": cirq.rz, "noise": cirq.depolarize}
        kinds |= {"zz": lambda t: cirq.ZZ ** (t / np.pi), "cz": lambda _: cirq.CZ}
        ops = (kinds[name](t)(*(QUBITS[q] for q in on)) for name, on, t in self.gates())
        return cirq.FrozenCircuit(ops), cirq.PauliSum.from_pauli_strings(self.strings) / len(
            self.strings
        )


def ising(theta: float, strings: list[cirq.PauliString], exact: float) -> Workload:
    return Workload(np.full((5, 127, 1), theta), "x", "zz", strings, exact=exact)


EACH_Z = list(map(cirq.Z, QUBITS))
B = Workload(np.random.default_rng(0).uniform(-1, 1, (8, 100, 2)), "yz", "cz", EACH_Z[:100])
# Each with the peers' threshold.
JOBS = {
    "B, depolarising": (B._replace(error=0.01, exact=0.209378), 1e-3),
    "A, mean Z": (ising(np.pi / 4, EACH_Z, 0.45280387), 1e-3),
    "A, weight 10": (ising(10 * np.pi / 32, [OBSERVABLES["w10"]], 0.09430149), 1e-4),
    "A, weight 17": (ising(12 * np.pi / 32, [OBSERVABLES["w17"]], -0.13340764), 1e-4),
}


def cpu(call: Callable[[], Any]) -> tuple[float, Any]:
    """A quick call is made again, and the shorter time counts."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < _SECONDS_OF_REPEATS / 2:
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result


def paulistrings(job: Workload, threshold: float) -> Callable[[], float]:
    import paulistrings as peer

    circuit = peer.Circuit(job.width)
    for name, on, t in job.gates():
        if name == "cz":
            circuit.cz(*on)
        elif name == "noise":
            circuit.depolarize(t, list(on))
        else:
            circuit.pauli_rotation(name.upper(), list(on), float(t))
    start = peer.PauliSum.from_strings(dict.fromkeys(job.texts, 1.0), num_qubits=job.width)
    cut = peer.truncation.coeff(threshold)
    return lambda: start.propagate(circuit, cut, direction="heisenberg").expectation("z+").real


def ppvm(job: Workload, threshold: float) -> Callable[[], float]:
    from ppvm import PauliSum

    backwards, texts = list(job.gates())[::-1], job.texts

    def run() -> float:
        strings = PauliSum.new(job.width, texts, min_abs_coeff=threshold)
        for name, on, t in backwards:
            if name == "cz":
                strings.cz(*on, truncate=False)
            elif name == "noise":
                strings.depolarize1(*on, p=t, truncate=on == (0,))
            else:
                getattr(strings, f"r{name}")(*on, theta=float(t))
        return strings.overlap_with_zero()

    return run


def for_monoprop(job: Workload, threshold: float) -> tuple[Any, Callable[[], Any]]:
    """Its best form: the Clifford gates are moved to the start, where they leave |0⟩ alone."""
    import monoprop as peer
    import stim

    couplings = stim.Circuit(f"I {job.width - 1}")
    couplings.append("CZ" if job.coupling == "cz" else "SQRT_ZZ_DAG", np.ravel(job.pairs).tolist())
    layer = couplings.to_tableau()
    frame, gates = layer ** len(job.angles), []
    for _ in job.angles:
        for qubit in range(job.width):
            for axis in job.axes:
                moved = getattr(frame, f"{axis}_output")(qubit)
                on = tuple(moved.pauli_indices())
                word = peer.Pauli("".join("IXYZ"[moved[at]] for at in on), on)
                generator = peer.PauliOperator({word: -moved.sign.real / 2}, num_qubits=job.width)
                gates.append(peer.ExpGate(generator))
        frame = frame.then(layer.inverse())
    angles = job.angles.ravel().tolist()
    circuit = peer.Circuit(gates=gates, parameters=angles, initial_state=[], system_size=job.width)
    start = peer.PauliOperator(dict.fromkeys(job.texts, 1.0), num_qubits=job.width)
    return circuit, partial(peer.PauliPropagator, start, [], cutoff=job.width, lower_atol=threshold)


def monoprop(job: Workload, threshold: float) -> Callable[[], float]:
    circuit, fresh = for_monoprop(job, threshold)

    def run() -> float:
        propagator = fresh()
        propagator.propagate(circuit)
        return propagator.expectation_value()

    return run


def peer_time(peer: Callable, job: Workload, threshold: float, limit: float) -> tuple | None:
    def measure() -> tuple[float, float]:
        call = peer(job, threshold)
        signal.setitimer(signal.ITIMER_PROF, limit + _SECONDS_OF_REPEATS)
        return cpu(call)

    try:
        return in_a_fork(measure)
    except RuntimeError as error:
        if f"{-signal.SIGPROF}" not in str(error):
            raise
        return None


def within(error: float, ours: Callable[[float], Callable], off: Callable[[Any], float]) -> tuple:
    """qhw at the loosest of these tolerances whose true error is no larger."""
    for tolerance in 0.064 / 2.0 ** np.arange(14):
        call = ours(tolerance)
        if off(call()) <= error:
            seconds, result = cpu(call)
            return seconds, tolerance, off(result)
    raise RuntimeError("qhw did not reach the peer's error.")


def values() -> None:
    def row(name: str, job: Workload, threshold: float) -> list[str]:
        theirs, name_of_peer, allowed = float(LIMIT), "", _ERROR_WITHOUT_A_PEER
        for peer in (paulistrings, ppvm, monoprop)[
            : 2 if job.error else 3
        ]:  # the last has no noise
            found = peer_time(peer, job, threshold, theirs)
            if found and found[0] < theirs:
                theirs, name_of_peer = found[0], peer.__name__
                allowed = abs(found[1] / len(job.strings) - job.exact)
        circuit, observable = job.in_cirq()
        seconds, tolerance, error = within(
            allowed,
            lambda t: partial(qhw.expectations, circuit, observable, engine=PAULI, tolerance=t),
            lambda found: abs(found.value - job.exact),
        )
        beside = f"{name_of_peer}, {shown(theirs)}", f"{allowed:.0e}", ratio(theirs, seconds)
        if not name_of_peer:
            beside = f"none in {LIMIT} s", "", f"over {beside[2]}"
        return [name, shown(seconds), f"{tolerance:g}", f"{error:.0e}", *beside]

    headings = "job", "qhw", "tolerance", "error", "fastest peer", "its error", "ratio"
    table("Values", headings, (row(name, *job) for name, job in JOBS.items()))


def gradients() -> None:
    names = np.reshape(sympy.symbols("w:1600"), B.angles.shape)
    rows = B.angles.ravel() + np.random.default_rng(1).normal(0, 0.1, (64, B.angles.size))
    rows[0] = B.angles.ravel()
    circuit, observable = B._replace(angles=names).in_cirq()

    def ours(tolerance: float, x: np.ndarray = rows) -> Callable[[], np.ndarray]:
        f = qhw.QuantumFunction(
            circuit, observable, names.ravel(), engine=PAULI, tolerance=tolerance
        )
        return lambda: (f([], x), f.vjp([], x, np.ones((len(x), 1))))[1][1]

    exact = np.vstack([ours(5e-4, rows[at : at + 1])() for at in (0, 1)])

    def off(slopes: np.ndarray) -> float:
        return float(np.linalg.norm(slopes[:2] - exact) / np.linalg.norm(exact))

    def row(threshold: float) -> list[str]:
        recorded, fresh = for_monoprop(B, threshold)
        propagator = fresh()
        propagator.build_graph(recorded)  # left out of its time, though qhw's includes recording
        replay = propagator.expectation_value_and_gradient_functional(pare_threshold=1e-7)
        theirs, slopes = cpu(lambda: np.array([replay(x)[1] for x in rows[:4]]) / len(B.strings))
        seconds, tolerance, error = within(off(slopes), ours, off)
        theirs, seconds = theirs / len(slopes), seconds / len(rows)
        peer = shown(theirs), f"{off(slopes):.1%}", ratio(theirs, seconds)
        return [shown(seconds), f"{tolerance:g}", f"{error:.1%}", *peer]

    def to_five_per_cent() -> list[str]:
        seconds, tolerance, error = within(0.05, ours, off)
        return [shown(seconds / len(rows)), f"{tolerance:g}", f"{error:.1%}", "", "", ""]

    headings = "qhw", "tolerance", "error", "monoprop", "its error", "ratio"
    lines = [row(4e-3), row(2e-3), row(1e-3), to_five_per_cent()]
    table("B's value and 1,600 derivatives, for each row of 64", headings, lines)


def device() -> None:
    circuit, observable = B.in_cirq()
    start = time.process_time()
    compiled = qhw.compile(circuit, "ibm-kingston")
    middle = time.process_time()
    found = qhw.expectations(compiled, observable)
    seconds = middle - start, time.process_time() - middle
    line = [
        compiled.two_qubit_count,
        *map(shown, seconds),
        f"{found.value:.4f} ± {found.truncation:.4f}",
    ]
    table("B on ibm-kingston", ("two-qubit gates", "compiling", "first call", "value"), [line])


if __name__ == "__main__":
    run_tables(values=values, gradients=gradients, device=device)
