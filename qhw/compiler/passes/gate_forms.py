"""The two ways to compile: merging all that can merge, or keeping reversible gates as blocks."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from qhw.circuit.matrices import SWAP
from qhw.circuit.native import DeviceOp
from qhw.circuit.ops import (
    QUARTER_TURN,
    ZERO,
    Angles,
    Gate,
    Interaction,
    LogicalOp,
    OnQubits,
    Rotation,
    Wait,
    moved,
    with_swap,
)
from qhw.circuit.wide_gates import RELATIVE_PHASE_TOFFOLI, classical_name, narrow
from qhw.compiler.chip import Chip
from qhw.compiler.compiled import Block
from qhw.compiler.passes.logical import Logical
from qhw.compiler.passes.merge import merge_runs, simplify
from qhw.compiler.passes.native_gates import native_gates
from qhw.compiler.passes.ordering import in_parallel
from qhw.compiler.passes.synthesis import gate_count
from qhw.compiler.routing.route import Needs, Prices, RoutedOp, Swap
from qhw.core.errors import InputError

_SWAP_ANGLES = with_swap((ZERO, ZERO, ZERO))
_MOVE_ANGLES = QUARTER_TURN, QUARTER_TURN, ZERO


class GateForm(Prices, Protocol):
    def prepare(self, circuit: Logical) -> Logical:
        """The lowered circuit as the operations to route."""

    def native(self, ops: Sequence[RoutedOp]) -> tuple[list[DeviceOp], tuple[Block, ...] | None]:
        """Routed operations, on the device's ids, as native gates and their blocks."""


class Merging:
    """Keeps the circuit's unitary, in as few gates as it can."""

    def __init__(self, chip: Chip, merge_symbols: bool = False) -> None:
        self.chip, self._merge_symbols = chip, merge_symbols
        self.swap_cost, self.move_cost = self.cost(_SWAP_ANGLES), self.cost(_MOVE_ANGLES)

    def cost(self, angles: Angles) -> int:
        return gate_count(angles, self.chip.gate)

    def prepare(self, circuit: Logical) -> Logical:
        return circuit._replace(ops=simplify(narrow(circuit.ops), self.cost))

    def needs(self, op: LogicalOp) -> Needs:
        if isinstance(op, Wait):
            return Needs(op.qubits, "-" * len(op.qubits), 0)
        assert isinstance(op, Interaction), "simplify leaves no other two-qubit gate"
        cost = self.cost(op.angles)
        extra = self.cost(with_swap(op.angles)) - cost
        return Needs(op.qubits, "zz" if op.is_diagonal else "--", 1, cost, extra)

    def native(self, ops: Sequence[RoutedOp]) -> tuple[list[DeviceOp], None]:
        parts = [part for op in ops for part in self._unswapped(op)]
        if any(isinstance(op, Swap) for op in ops):
            parts = merge_runs(parts, self.cost)
        return native_gates(in_parallel(parts, self.cost), self.chip, self._merge_symbols), None

    @staticmethod
    def _unswapped(op: RoutedOp) -> list[LogicalOp]:
        if not isinstance(op, Swap):
            return [op]
        if op.into_blank:  # next to |0⟩, a swap's ZZ part is only a Z rotation
            return [
                Rotation(op.qubits[:1], "Z", QUARTER_TURN),
                Interaction(op.qubits, _MOVE_ANGLES),
            ]
        angles = with_swap(op.merged.angles) if isinstance(op.merged, Interaction) else _SWAP_ANGLES
        return [Interaction(op.qubits, angles)]


class Blocks:
    """Keeps what a reversible circuit does to basis states, one block for each of its gates."""

    def __init__(self, chip: Chip) -> None:
        self._merging = Merging(chip)
        self.swap_cost = self.move_cost = self._merging.swap_cost
        self._known: dict[tuple, list[DeviceOp]] = {}

    def prepare(self, circuit: Logical) -> Logical:
        require_reversible(circuit.ops)
        return circuit

    def needs(self, op: LogicalOp) -> Needs:
        if isinstance(op, Wait):
            return self._merging.needs(op)
        *controls, target = op.qubits
        links = len(controls)
        return Needs((target, *controls), "x" + "z" * links, links, cost=2 * links - 1)

    def native(self, ops: Sequence[RoutedOp]) -> tuple[list[DeviceOp], tuple[Block, ...]]:
        native: list[DeviceOp] = []
        blocks = []
        for op in ops:
            if isinstance(op, Wait):
                native.append(op)
                continue
            gate = Gate(op.qubits, SWAP) if isinstance(op, Swap) else op
            name = classical_name(gate)
            assert name is not None, "prepare lets no other gate through"
            # A block depends only on the order of its qubits and on the gates that join them.
            key = name, self._merging.chip.wiring(op.qubits)
            if key not in self._known:
                parts: Sequence[LogicalOp] = (
                    moved(RELATIVE_PHASE_TOFFOLI, op.qubits) if name == "toffoli" else [gate]
                )
                found = native_gates(simplify(parts, self._merging.cost), self._merging.chip)
                self._known[key] = moved(found, {qubit: at for at, qubit in enumerate(op.qubits)})
            start = len(native)
            native += moved(self._known[key], op.qubits)
            blocks.append(Block(op.qubits, name, start, len(native)))
        return native, tuple(blocks)


def require_reversible(ops: Iterable[OnQubits]) -> None:
    if not all(isinstance(op, Wait) or classical_name(op) for op in ops):
        raise InputError(
            "Block mode and the bit-sliced engine take only X, CNOT, Toffoli and SWAP gates, and "
            "larger gates that decompose to them. This circuit has another."
        )
