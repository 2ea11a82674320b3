"""Random circuits, and references that use only Cirq."""

import cirq
import numpy as np
import sympy

import qhw

SYMBOLS = sympy.symbols("a b c")

GATE_SETS = {
    "cz": ("phased_xz",),
    "cx": ("sx", "x"),
    "ecr": ("sx", "x"),
    "iswap": ("rx90", "rx180"),
    "sqrt_iswap": ("phased_xz",),
    "syc": ("phased_x",),
    "zz": ("gpi2", "gpi"),
}


def device_with(gate, topology="line", qubits=5, **figures):
    return qhw.what_if_device(
        topology, qubits, two_qubit_gate=gate, one_qubit_gates=GATE_SETS[gate], **figures
    )


def random_gate(rng, width, symbolic):
    a, b, c = SYMBOLS

    def t():
        if symbolic and rng.random() < 0.6:
            choices = [a, b, -c, 2 * a + 0.3, a * b, sympy.sin(c) + b, (np.pi - a) * (np.pi - c)]
            return choices[rng.integers(len(choices))]
        return float(rng.choice([rng.uniform(-2, 2), 0.5, -0.5, 1, 0.25, 2]))

    def matrix(n):
        return cirq.MatrixGate(
            cirq.testing.random_unitary(2**n, random_state=int(rng.integers(2**31)))
        )

    makers = [
        lambda: rng.choice([cirq.H, cirq.X, cirq.Y, cirq.S, cirq.T, cirq.I]),
        lambda: rng.choice([cirq.CNOT, cirq.CZ, cirq.SWAP, cirq.ISWAP, cirq.CNOT]),
        lambda: rng.choice([cirq.CNOT, cirq.TOFFOLI, cirq.CCZ, cirq.CSWAP]),
        lambda: rng.choice([cirq.rx, cirq.ry, cirq.rz])(t()),
        lambda: rng.choice([cirq.X, cirq.Y, cirq.Z, cirq.H]) ** t(),
        lambda: rng.choice([cirq.XX, cirq.YY, cirq.ZZ, cirq.CZ, cirq.CNOT]) ** t(),
        lambda: rng.choice([cirq.SWAP, cirq.ISWAP, cirq.CCZ, cirq.CCX]) ** t(),
        lambda: cirq.PhasedXZGate(x_exponent=t(), z_exponent=t(), axis_phase_exponent=t()),
        lambda: cirq.PhasedXPowGate(exponent=t(), phase_exponent=t()),
        lambda: cirq.FSimGate(t(), t()),
        lambda: cirq.ControlledGate(rng.choice([cirq.rx, cirq.ry, cirq.rz])(t())),
        lambda: cirq.ControlledGate(cirq.Y ** t(), control_values=[0, 1]),
        lambda: matrix(int(rng.integers(1, 3))),
    ]
    while (gate := makers[rng.integers(len(makers))]()).num_qubits() > width:
        pass
    return gate


def random_circuit(seed, width=4, gates=14, symbolic=True):
    rng = np.random.default_rng(seed)
    qubits = cirq.LineQubit.range(width)
    circuit = cirq.Circuit(cirq.I.on_each(qubits))
    for _ in range(gates):
        gate = random_gate(rng, width, symbolic)
        circuit.append(gate.on(*(qubits[i] for i in rng.permutation(width)[: gate.num_qubits()])))
    return circuit


def random_values(circuit, seed, size=None):
    rng = np.random.default_rng(seed)
    return {name: rng.uniform(-3, 3, size) for name in sorted(cirq.parameter_names(circuit))}


def assert_equivalent(circuit, compiled, values=None):
    """The native circuit does to a random state what the logical one does, up to the layouts."""
    logical = sorted(circuit.all_qubits())
    start, end = ([m[q] for q in logical] for m in (compiled.initial_layout, compiled.final_layout))
    touched = compiled.circuit.all_qubits() | set(start)
    state = cirq.testing.random_superposition(2 ** len(logical), random_state=1)
    blank = np.eye(2 ** (len(touched) - len(logical)))[0]

    def run(source, order, initial):
        resolved = cirq.resolve_parameters(source, values or {})
        return resolved.final_state_vector(
            initial_state=initial, qubit_order=order, ignore_terminal_measurements=True
        )

    before, after = (ends + sorted(touched - set(ends)) for ends in (start, end))
    found = run(compiled.circuit, before, np.kron(state, blank)).reshape((2,) * len(touched))
    found = found.transpose([before.index(qubit) for qubit in after]).ravel()
    wanted = np.kron(run(circuit, logical, state), blank)
    cirq.testing.assert_allclose_up_to_global_phase(found, wanted, atol=2e-6)


def cirq_probabilities(circuit, values=None, order=None):
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128)
    order = order or sorted(circuit.all_qubits())
    rho = simulator.simulate(circuit, values or {}, qubit_order=order).final_density_matrix
    return np.diag(rho).real


def with_channels(circuit, seed):
    """The circuit with a random channel after each moment."""
    rng = np.random.default_rng(seed)
    qubits = sorted(circuit.all_qubits())
    channels = [
        cirq.depolarize(0.05),
        cirq.amplitude_damp(0.1),
        cirq.generalized_amplitude_damp(0.7, 0.1),
        cirq.asymmetric_depolarize(0.01, 0.03, 0.06),
        cirq.ResetChannel(),
        cirq.depolarize(0.05, n_qubits=2),
        cirq.asymmetric_depolarize(error_probabilities={"II": 0.9, "XZ": 0.1}),
        cirq.KrausChannel(
            [np.kron(k, cirq.unitary(cirq.H)) for k in cirq.kraus(cirq.amplitude_damp(0.2))]
        ),
    ]
    fitting = [channel for channel in channels if channel.num_qubits() <= len(qubits)]
    noisy = cirq.Circuit()
    for moment in circuit:
        channel = fitting[rng.integers(len(fitting))]
        on = rng.permutation(len(qubits))[: channel.num_qubits()]
        noisy += [channel.on(*(qubits[i] for i in on)), moment]
    return noisy


def cirq_expectations(circuit, observables, values):
    simulator = cirq.DensityMatrixSimulator(dtype=np.complex128)
    return np.real(simulator.simulate_expectation_values(circuit, observables, values))


def numerical_gradient(function, point, step=1e-4):
    shifts = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + shift) - function(point - shift)) / (2 * step) for shift in shifts]
    return np.reshape(slopes, point.shape)
