"""The two ways to compile: merging all that can merge, or keeping reversible gates as blocks."""

from typing import Protocol

from qhw.circuit.matrices import SWAP
from qhw.circuit.ops import (
    QUARTER_TURN,
    ZERO,
    Angles,
    Gate,
    Interaction,
    Op,
    Rotation,
    Wait,
    moved,
    with_swap,
)
from qhw.circuit.wide_gates import RELATIVE_PHASE_TOFFOLI, classical_name, narrow
from qhw.compiler.chip import Chip
from qhw.compiler.compiled import Block
from qhw.compiler.passes.merge import merge_runs, simplify
from qhw.compiler.passes.synthesis import gate_count
from qhw.compiler.routing.route import Needs, Prices, Swap
from qhw.core.errors import InputError

_SWAP_ANGLES = with_swap((ZERO, ZERO, ZERO))
_MOVE_ANGLES = QUARTER_TURN, QUARTER_TURN, ZERO


class Mode(Prices, Protocol):
    def prepare(self, ops: list[Op]) -> list[Op]:
        """The lowered circuit as the operations to route."""

    def native(self, ops: list[Op]) -> tuple[list[Op], tuple[Block, ...] | None]:
        """Routed operations, on the device's ids, as native gates and their blocks."""


class Merging:
    """Keeps the circuit's unitary, in as few gates as it can."""

    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self.swap_cost, self.move_cost = self.cost(_SWAP_ANGLES), self.cost(_MOVE_ANGLES)

    def cost(self, angles: Angles) -> int:
        return gate_count(angles, self.chip.gate)

    def prepare(self, ops: list[Op]) -> list[Op]:
        return simplify(narrow(ops), self.cost)

    def needs(self, op: Op) -> Needs:
        if isinstance(op, Wait):
            return Needs(op.qubits, "-" * len(op.qubits), 0)
        cost = self.cost(op.angles)
        extra = self.cost(with_swap(op.angles)) - cost
        return Needs(op.qubits, "zz" if op.is_diagonal else "--", 1, cost, extra)

    def native(self, ops: list[Op]) -> tuple[list[Op], None]:
        if any(isinstance(op, Swap) for op in ops):
            ops = merge_runs([part for op in ops for part in self._unswapped(op)], self.cost)
        return self.chip.native(ops), None

    @staticmethod
    def _unswapped(op: Op) -> list[Op]:
        if not isinstance(op, Swap):
            return [op]
        if op.into_blank:  # next to |0⟩, a swap's ZZ part is only a Z rotation
            return [
                Rotation(op.qubits[:1], "Z", QUARTER_TURN),
                Interaction(op.qubits, _MOVE_ANGLES),
            ]
        return [Interaction(op.qubits, with_swap(op.merged.angles) if op.merged else _SWAP_ANGLES)]


class Blocks:
    """Keeps what a reversible circuit does to basis states, one block for each of its gates."""

    def __init__(self, chip: Chip) -> None:
        self._merging = Merging(chip)
        self.swap_cost = self.move_cost = self._merging.swap_cost
        self._known: dict[tuple, list[Op]] = {}

    def prepare(self, ops: list[Op]) -> list[Op]:
        require_reversible(ops)
        return ops

    def needs(self, op: Op) -> Needs:
        if isinstance(op, Wait):
            return self._merging.needs(op)
        *controls, target = op.qubits
        return Needs(
            (target, *controls), "x" + "z" * len(controls), len(controls), 2 * len(controls) - 1
        )

    def native(self, ops: list[Op]) -> tuple[list[Op], tuple[Block, ...]]:
        native: list[Op] = []
        blocks = []
        for op in ops:
            gate = Gate(op.qubits, SWAP) if isinstance(op, Swap) else op
            name = classical_name(gate)
            if name is None:
                native.append(op)
                continue
            # A block depends only on the order of its qubits and on the gates that join them.
            key = name, self._merging.chip.wiring(op.qubits)
            if key not in self._known:
                parts = moved(RELATIVE_PHASE_TOFFOLI, op.qubits) if name == "toffoli" else [gate]
                found = self._merging.native(self._merging.prepare(parts))[0]
                self._known[key] = moved(found, {qubit: at for at, qubit in enumerate(op.qubits)})
            start = len(native)
            native += moved(self._known[key], op.qubits)
            blocks.append(Block(op.qubits, name, start, len(native)))
        return native, tuple(blocks)


def require_reversible(ops: list[Op]) -> None:
    if not all(isinstance(op, Wait) or classical_name(op) for op in ops):
        raise InputError(
            "Block mode and the bit-sliced engine take only X, CNOT, Toffoli and SWAP gates, and "
            "larger gates that decompose to them. This circuit has another."
        )
