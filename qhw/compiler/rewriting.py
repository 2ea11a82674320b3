"""The stage before routing: the forms of a circuit that are worth placing on a chip."""

from collections import Counter

import numpy as np

from qhw.circuit.lowering import Lowered
from qhw.circuit.ops import Channel, DynamicOp, Interaction
from qhw.compiler.chip import Chip
from qhw.compiler.passes.approximation import approximated
from qhw.compiler.passes.gate_forms import GateForm, Merging
from qhw.compiler.passes.logical import Logical, without_swaps
from qhw.compiler.passes.parity import with_parity_networks
from qhw.compiler.passes.pauli_network import with_pauli_network

# If a qubit meets more others than a site has neighbours, swaps add at least about this share.
_LEAST_ROUTING = 0.25
_MOST_ROUTING = 0.7  # beyond which a network on a line rarely pays


def rewritten(
    lowered: Lowered, form: GateForm, chip: Chip, approximate: float, seed: int
) -> list[tuple[Logical, float]]:
    """Each form ready to route, with a low guess at its two-qubit gates; the most promising first."""
    # Lowering refused channels, and each dynamic operation is held as a barrier.
    ops = [op for op in lowered.ops if not isinstance(op, Channel | DynamicOp)]
    wires = max([len(lowered.qubits), *(max(op.qubits) + 1 for op in ops)])
    given = without_swaps(Logical([*ops], list(range(wires))))
    plain = form.prepare(given)
    if not isinstance(form, Merging):
        return [(plain, 0.0)]

    def gates(circuit: Logical, routing: float = _LEAST_ROUTING) -> float:
        pairs = [op for op in circuit.ops if isinstance(op, Interaction)]
        partners = Counter(q for pair in {frozenset(op.qubits) for op in pairs} for q in pair)
        crowded = max(partners.values(), default=0) > chip.degree.max()
        return sum(form.cost(op.angles) for op in pairs) * (1 + routing * crowded)

    forms = [plain]
    if (parity := with_parity_networks(plain)) is not plain:
        forms.append(form.prepare(parity))
    rng = np.random.default_rng(seed)
    most = int(min(gates(circuit, _MOST_ROUTING) for circuit in forms)) - 1
    if (network := with_pauli_network(given, most, rng)) is not given:
        forms.append(form.prepare(network))
    if approximate:  # not the networks, whose gates each serve many interactions
        gate_error = approximate * max(chip.typical_link_cost, chip.device.layered_error)
        if (simpler := approximated(plain, form.cost, gate_error)) is not plain:
            forms[0] = form.prepare(simpler)
    return sorted(((circuit, gates(circuit)) for circuit in forms), key=lambda pair: pair[1])
