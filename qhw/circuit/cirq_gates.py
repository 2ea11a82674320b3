"""One Cirq gate as fixed matrices and Pauli rotations, its symbols and its global phase kept."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import cirq
import numpy as np
import scipy.linalg
import sympy

from qhw.circuit import matrices
from qhw.circuit.angles import Angle
from qhw.circuit.matrices import CNOT, TOFFOLI, H, dagger, equal_up_to_phase
from qhw.circuit.native import POWER_GATES
from qhw.circuit.ops import Gate, PlainGate, Rotation, moved, require_size, undone, unitary
from qhw.core import limits
from qhw.core.errors import InputError, LimitError

Result = TypeVar("Result")

_SIMPLE_ROTATIONS = {kind: word for word, kind in POWER_GATES.items()}
_COMMON: list[Any] = [cirq.X, cirq.Y, cirq.Z, cirq.H, cirq.CZ, cirq.CNOT]
_COMMON += [cirq.rx(0), cirq.ry(0), cirq.rz(0), *(kind() for kind in _SIMPLE_ROTATIONS)]
# On the eigenvalues 0 and 1. Cirq's protocols take longer to get the common gates' matrices than a
# small circuit takes to simulate.
_PROJECTORS = {type(g): np.dstack([p + 0j for _, p in g._eigen_components()]) for g in _COMMON}
_TOFFOLI_FORMS = [
    [Gate((0, 1, 2), TOFFOLI)],
    [Gate((2,), H), Gate((0, 1, 2), TOFFOLI), Gate((2,), H)],
    [Gate((2, 1), CNOT), Gate((0, 1, 2), TOFFOLI), Gate((2, 1), CNOT)],
]
_TOFFOLI_MATRICES = [unitary(form, (0, 1, 2)) for form in _TOFFOLI_FORMS]

# A diagonal on n qubits takes 2^n CNOTs. Beyond this, Cirq's quadratic construction is shorter.
_MOST_CONTROLS_BY_DIAGONAL = 8
_MOST_CONTROLS_OF_A_SYMBOL = 14


def once_a_gate(
    work: Callable[[cirq.Operation, cirq.Gate], Result],
) -> Callable[[cirq.Operation], Result]:
    """For one walk through a circuit: does the work only for the first use of each gate object."""
    known: dict[int, tuple[cirq.Gate, Result]] = {}  # holding each gate keeps its id its own

    def result(operation: cirq.Operation) -> Result:
        gate = operation.gate
        assert gate is not None
        if id(gate) not in known:
            known[id(gate)] = gate, work(operation, gate)
        return known[id(gate)][1]

    return result


def lower_gate(gate: cirq.Gate) -> list[PlainGate]:
    """The gate on the qubits 0, 1, ...; only Toffolis and rotations act on more than two."""
    if common := lower_common(gate):
        return common
    gate = with_whole_controls(gate)
    qubits = tuple(range(gate.num_qubits()))
    if isinstance(gate, cirq.IdentityGate):
        return []
    if isinstance(gate, cirq.GlobalPhaseGate):
        return [_phase(_phase_angle(gate.coefficient))]
    if len(qubits) > 3 and (forward := fourier_within(gate)):
        ops = _fourier(forward)
        return [*(ops if forward is gate else undone(ops[::-1]))]
    symbolic = cirq.is_parameterized(gate)
    if not symbolic and len(qubits) <= 3 and not getattr(gate, "reversible_parts", False):
        matrix = _matrix(gate)
        if len(qubits) <= 2:
            return [Gate(qubits, matrix)]
        for form, known in zip(_TOFFOLI_FORMS, _TOFFOLI_MATRICES, strict=True):
            if np.abs(matrix - known).max() < matrices.TOLERANCE:
                return list(form)
    if isinstance(gate, cirq.ControlledGate):
        return _controlled(gate)
    # A phased iSWAP may have a symbol in its eigenvectors too.
    is_phased = isinstance(gate, cirq.PhasedISwapPowGate)
    if isinstance(gate, cirq.EigenGate) and not is_phased and len(qubits) <= 3:
        return _power(gate)
    if isinstance(gate, cirq.PhasedXZGate):
        return _phased(gate.axis_phase_exponent, cirq.X**gate.x_exponent, gate.z_exponent)
    if isinstance(gate, cirq.PhasedXPowGate):
        pulse = cirq.XPowGate(exponent=gate.exponent, global_shift=gate.global_shift)
        return _phased(gate.phase_exponent, pulse, 0)
    if isinstance(gate, cirq.PauliStringPhasorGate):
        return _phasor(gate)
    if isinstance(
        gate, cirq.DiagonalGate | cirq.TwoQubitDiagonalGate | cirq.ThreeQubitDiagonalGate
    ):
        return _diagonal(gate.diag_angles_radians, qubits)
    return _decomposed(gate)


def lower_common(gate: Any) -> list[PlainGate] | None:
    """`lower_gate` for the commonest kinds of gate, and None for any other."""
    if (projectors := _PROJECTORS.get(type(gate))) is None:
        return None
    exponent = gate.exponent
    if isinstance(exponent, float | int):
        if not math.isfinite(exponent):
            raise InputError(f"A {type(gate).__name__} has an angle that is not finite.")
        shift = gate.global_shift
        matrix = projectors.dot((1j ** (2 * exponent * shift), 1j ** (2 * exponent * (1 + shift))))
        return [Gate((0,) if len(matrix) == 2 else (0, 1), matrix)]
    return _power(gate) if isinstance(exponent, sympy.Basic) else None


def with_whole_controls(gate: cirq.Gate) -> cirq.Gate:
    """With control values of True and False as 1 and 0.

    NumPy takes a boolean index for a mask, so even Cirq's own matrix of such a gate is wrong.
    """
    if isinstance(gate, cirq.RandomGateChannel):
        inner = with_whole_controls(gate.sub_gate)
        return cirq.RandomGateChannel(sub_gate=inner, probability=gate.probability)
    if not isinstance(gate, cirq.ControlledGate):
        return gate
    values: Any = gate.control_values
    whole = type(values)([tuple(map(int, row)) for row in values])
    return cirq.ControlledGate(
        with_whole_controls(gate.sub_gate),
        control_values=whole,
        control_qid_shape=gate.control_qid_shape,
    )


def z_rotations(qubits: Sequence[int], weights: np.ndarray, angle: Angle) -> list[PlainGate]:
    """diag(exp(i angle weights)) as rotations about Z strings.

    They come in Gray-code order, so that the CNOTs of consecutive strings cancel.
    """
    coefficients = matrices.walsh(weights) / len(weights)
    ops: list[PlainGate] = []
    for count in range(len(weights)):
        gray = count ^ (count >> 1)
        bits = [bit for bit in range(len(qubits)) if gray >> bit & 1]
        coefficient = coefficients[sum(1 << (len(qubits) - 1 - bit) for bit in bits)]
        if abs(coefficient) > 1e-14:
            on = tuple(qubits[bit] for bit in bits)
            ops.append(Rotation(on, "Z" * len(on), angle * (-2 * coefficient)))
    return ops


def _matrix(gate: cirq.Gate) -> np.ndarray:
    matrix = cirq.unitary(gate, None)
    if matrix is None:
        raise InputError(f"{gate} is not a unitary gate or a plain measurement. Replace it.")
    if not np.isfinite(matrix).all():
        raise InputError(f"{gate} has an angle that is not finite.")
    return np.array(matrix, dtype=complex)  # a copy, since its owner may change it


def _phase(angle: Angle) -> Rotation:
    """The factor exp(i angle)."""
    return Rotation((), "", angle * -2)


def _phase_angle(coefficient: cirq.TParamValComplex) -> Angle:
    if not cirq.is_parameterized(coefficient):
        return Angle(float(np.angle(complex(coefficient))))
    return Angle.of(sympy.arg(coefficient))


def _power(gate: cirq.EigenGate) -> list[PlainGate]:
    """exp(i π t Σ λ P), from the gate's eigenvalues λ and their projectors P."""
    angle = Angle.of(gate.exponent) * math.pi
    for kind in type(gate).__mro__:
        if word := _SIMPLE_ROTATIONS.get(kind):
            turn, shift = Rotation((0, 1)[: len(word)], word, angle), gate.global_shift + 0.5
            return [turn, _phase(angle * shift)] if shift else [turn]
    qubits = tuple(range(gate.num_qubits()))
    generator = sum((value + gate.global_shift) * p for value, p in gate._eigen_components())
    words = ["".join(letters) for letters in itertools.product("IXYZ", repeat=len(qubits))]
    weights = {w: np.vdot(matrices.pauli_word(w), generator).real / 2 ** len(qubits) for w in words}
    weights = {word: weight for word, weight in weights.items() if abs(weight) > 1e-14}
    if all(_commute(a, b) for a, b in itertools.combinations(weights, 2)):
        return [_rotation(qubits, word, angle * (-2 * weight)) for word, weight in weights.items()]
    if len(qubits) > 2:
        return _decomposed(gate)
    values, vectors = np.linalg.eigh(generator + 0j)
    return [
        Gate(qubits, dagger(vectors)),
        *z_rotations(qubits, values, angle),
        Gate(qubits, vectors),
    ]


def _commute(a: str, b: str) -> bool:
    return sum("I" != p != q != "I" for p, q in zip(a, b, strict=True)) % 2 == 0


def _rotation(qubits: Sequence[int], word: str, angle: Angle) -> Rotation:
    on = tuple(q for q, letter in zip(qubits, word, strict=True) if letter != "I")
    return Rotation(on, word.replace("I", ""), angle)


def _phased(axis: cirq.TParamVal, pulse: cirq.Gate, z: cirq.TParamVal) -> list[PlainGate]:
    phase, after = Angle.of(axis) * math.pi, Angle.of(z) * math.pi
    return [
        Rotation((0,), "Z", -phase),
        *lower_gate(pulse),
        Rotation((0,), "Z", phase + after),
        _phase(after * 0.5),
    ]


def _phasor(gate: cirq.PauliStringPhasorGate) -> list[PlainGate]:
    minus, plus = Angle.of(gate.exponent_neg) * math.pi, Angle.of(gate.exponent_pos) * math.pi
    word = "".join("IXYZ"[letter] for letter in gate.dense_pauli_string.pauli_mask)
    return [_rotation(range(len(word)), word, minus + -plus), _phase((minus + plus) * 0.5)]


def _diagonal(phases: Sequence[cirq.TParamVal], qubits: tuple[int, ...]) -> list[PlainGate]:
    angles = [Angle.of(phase) for phase in phases]
    ops = z_rotations(qubits, np.array([angle.constant for angle in angles]), Angle(1.0))
    for state, angle in enumerate(angles):
        if angle.terms:
            ops += z_rotations(
                qubits, 1.0 * (np.arange(len(angles)) == state), Angle(0.0, angle.terms)
            )
    return ops


def fourier_within(gate: Any) -> cirq.QuantumFourierTransformGate | None:
    """The Fourier transform that the gate is, or is Cirq's inverse of."""
    inner = gate._original if type(gate) is cirq.ops.raw_types._InverseCompositeGate else gate
    return inner if type(inner) is cirq.QuantumFourierTransformGate else None


def _fourier(gate: cirq.QuantumFourierTransformGate) -> list[Gate]:
    """Cirq's own decomposition takes minutes to reach the limit of gates, and overflows first."""
    width = gate.num_qubits()
    require_size(width * (width + 1) // 2)
    phases = [np.diag([1, 1, 1, np.exp(1j * math.pi * 0.5**gap)]) for gap in range(width)]
    ops: list[Gate] = []
    for qubit in range(width):
        ops += [Gate((qubit, other), phases[qubit - other]) for other in reversed(range(qubit))]
        ops.append(Gate((qubit,), H))
    if not gate._without_reverse:
        ops += [Gate((qubit, width - 1 - qubit), matrices.SWAP) for qubit in range(width // 2)]
    return ops


def _controlled(gate: cirq.ControlledGate) -> list[PlainGate]:
    """Each part of the inner gate, diagonalised, becomes a diagonal on the controls too."""
    count = gate.num_controls()
    controls = tuple(range(count))
    if count > _MOST_CONTROLS_BY_DIAGONAL and not cirq.is_parameterized(gate):
        return _decomposed(gate)
    if count > _MOST_CONTROLS_OF_A_SYMBOL:
        raise LimitError(
            f"A symbolic gate has {count} controls, past the limit of "
            f"{_MOST_CONTROLS_OF_A_SYMBOL}. Compute their AND into an ancilla."
        )
    active = np.zeros((2,) * count)
    for pattern in gate.control_values.expand():
        active[pattern] = 1
    ops: list[PlainGate] = []
    for op in moved(lower_gate(gate.sub_gate), range(count, gate.num_qubits())):
        if isinstance(op, Rotation):
            basis = [Gate((q,), matrices.TO_Z[p]) for q, p in zip(op.qubits, op.word, strict=True)]
            values, angle = np.diag(matrices.pauli_word("Z" * len(op.word))).real / -2, op.angle
        elif op.matrix is TOFFOLI:
            basis = [Gate(op.qubits[2:], H)]
            values, angle = np.arange(8) == 7, Angle(math.pi)
        else:
            diagonal, vectors = scipy.linalg.schur(op.matrix, output="complex")
            basis = [Gate(op.qubits, dagger(vectors))]
            values, angle = np.angle(np.diag(diagonal)), Angle(1.0)
        inner = z_rotations(controls + op.qubits, np.outer(active, values).ravel(), angle)
        ops += [*basis, *inner, *undone(basis)]
        require_size(len(ops))
    return ops


def _decomposed(gate: cirq.Gate) -> list[PlainGate]:
    """By the gate's own decomposition or, failing that, from its matrix."""
    line = cirq.LineQubit.range(gate.num_qubits())
    parts: Iterable[cirq.Operation] | None = None
    if not isinstance(gate, cirq.MatrixGate):
        parts = cirq.decompose_once_with_qubits(gate, line, None)
    if parts is None:
        if cirq.is_parameterized(gate):
            raise InputError(f"{gate} has symbols but no decomposition. Give it a _decompose_.")
        if len(line) > limits.MATRIX_GATE_QUBITS:
            raise LimitError(
                f"A gate on {len(line)} qubits is given only as a matrix; the limit is "
                f"{limits.MATRIX_GATE_QUBITS}. Give it a _decompose_."
            )
        return _shannon(_matrix(gate), tuple(range(len(line))))
    ops: list[PlainGate] = []
    index: dict[cirq.Qid, int] = {qubit: i for i, qubit in enumerate(line)}
    lowered = once_a_gate(lambda _, inner: lower_gate(inner))
    for part in cirq.decompose(parts, keep=lambda op: op.gate is not None):
        if not set(part.qubits) <= index.keys():
            raise InputError(f"{gate} allocates ancillas. Decompose it onto the circuit's qubits.")
        ops += moved(lowered(part), [index[qubit] for qubit in part.qubits])
        require_size(len(ops))
    return ops + _lost_phase(gate, ops)


def _lost_phase(gate: cirq.Gate, ops: list[PlainGate]) -> list[PlainGate]:
    """Cirq's decompositions may drop a global phase, which matters under a control."""
    if (
        gate.num_qubits() > 4
        or cirq.is_parameterized(gate)
        or getattr(gate, "reversible_parts", False)
    ):
        return []
    wanted, found = _matrix(gate), unitary(ops, range(gate.num_qubits()))
    if not equal_up_to_phase(wanted, found):
        raise InputError(f"The decomposition of {gate} does not match its matrix. Correct one.")
    return [_phase(Angle(float(np.angle(np.vdot(found, wanted)))))]


def _shannon(matrix: np.ndarray, qubits: tuple[int, ...]) -> list[PlainGate]:
    """The quantum Shannon decomposition. Cirq's own is inaccurate on degenerate matrices."""
    if len(qubits) <= 2:
        return [Gate(qubits, matrix)]
    if matrices.is_diagonal(matrix):
        return z_rotations(qubits, np.angle(np.diag(matrix)), Angle(1.0))
    top, rest = qubits[:1], qubits[1:]

    def selected_z(phases: np.ndarray) -> list[PlainGate]:
        return z_rotations(rest + top, np.outer(phases, [1, -1]).ravel(), Angle(1.0))

    def selected(if_zero: np.ndarray, if_one: np.ndarray) -> list[PlainGate]:
        diagonal, after = scipy.linalg.schur(if_zero @ dagger(if_one), output="complex")
        phases = np.angle(np.diag(diagonal)) / 2
        before = np.exp(1j * phases)[:, None] * dagger(after) @ if_one
        return [*_shannon(before, rest), *selected_z(phases), *_shannon(after, rest)]

    half = len(matrix) // 2
    left, angles, right = scipy.linalg.cossin(matrix, p=half, q=half, separate=True)
    to_z = matrices.TO_Z["Y"]
    middle = [Gate(top, to_z), *selected_z(-angles), Gate(top, dagger(to_z))]
    return [*selected(*right), *middle, *selected(*left)]
