"""The gates that a file defines, and what a call of any gate expands to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from qhw.circuit.angles import Angle
from qhw.circuit.matrices import equal_up_to_phase
from qhw.circuit.ops import require_size
from qhw.core.errors import InputError
from qhw.formats.qasm import modifiers, syntax, vendors
from qhw.formats.qasm.budget import Budget, round_cost
from qhw.formats.qasm.errors import Invalid, Unsupported, located
from qhw.formats.qasm.expressions import Evaluator, Variable
from qhw.formats.qasm.library import GATES, Expansion, Known, Part
from qhw.formats.qasm.values import binary, require_width, single_qubit, whole

_WAITS = {*vendors.WAITS, *vendors.BARRIERS}
_IN_TURNS = {"gpi", "gpi2", "ms", "zz"}  # for IonQ's own tools, and in radians for Braket
_PROBES = (0.31, -1.27, 2.03, 0.77), (-914.1, 37.9, -7.3, -55.7), (1201.3, -411.9, 88.1, 9.1)
_MATRIX_COST = 200  # tokens that take as long as one part of a product of small matrices


class Defined(NamedTuple):
    """
    Attributes:
        exact: From its angles in radians.
        plain: The same up to a global phase, for a call that nothing can control.
        size: How many gates it expands to, leaving loops and powers aside.
    """

    angles: int
    qubits: int
    exact: Callable[[Sequence[Any]], Expansion]
    plain: Callable[[Sequence[Any]], Expansion]
    size: int = 1


_LIBRARY = {
    name: Defined(gate.angles, gate.qubits, gate.at, gate.at) for name, gate in GATES.items()
}


class Body:
    """What a definition's statements have added so far."""

    def __init__(self, gates: Mapping[str, Defined], width: int) -> None:
        """`gates` are those that it calls, as they were where it stands."""
        self.gates, self.width = gates, width
        self.parts: list[Part] = []
        self.phase: Any = 0.0

    def add(self, gate: Expansion, qubits: Sequence[int]) -> None:
        require_size(len(self.parts) + len(gate.parts))
        self.parts += [(part, tuple([qubits[at] for at in on])) for part, on in gate.parts]
        if gate.phase != 0:
            phase = Angle.of(gate.phase)
            self.phase = binary("+", self.phase, phase if phase.terms else phase.constant)


class Gates:
    """
    Attributes:
        body: That of the definition which is being expanded, if any.
    """

    def __init__(
        self, evaluator: Evaluator, budget: Budget, run: Callable[[syntax.Block], None]
    ) -> None:
        self._evaluator, self._budget, self._run = evaluator, budget, run
        self._own: set[str] = set()
        self._global = dict(_LIBRARY)
        self.body: Body | None = None

    def find(self, name: str) -> Defined | None:
        return (self._global if self.body is None else self.body.gates).get(name)

    def expansion(self, call: syntax.GateCall, gate: Defined) -> Expansion:
        angles = list(map(self._evaluator.angle, call.arguments))
        if len(angles) != gate.angles:
            raise Invalid(f"{call.name} takes {gate.angles} angle(s), not {len(angles)}")
        if not call.modifiers and len(call.operands) == gate.qubits:
            return gate.plain(angles) if self.body is None else gate.exact(angles)
        result, controls = gate.exact(angles), list[int]()
        for name, argument in reversed(call.modifiers):
            self._budget.spend(round_cost(0) * len(result.parts))
            if name == "inv":
                result = modifiers.inverse(result)
            elif name == "pow":
                exponent = self._evaluator.angle(argument)
                if isinstance(exponent, float) and not exponent.is_integer():
                    self._budget.spend(
                        (len(result.parts) + 9) * (_MATRIX_COST + 4 ** min(gate.qubits, 8))
                    )
                exponent = exponent.expression() if isinstance(exponent, Angle) else exponent
                result = modifiers.power(result, exponent, gate.qubits)
            else:
                count = 1 if argument is None else whole(self._evaluator.value(argument))
                if count < 1:
                    raise Invalid(f"{name} needs at least one control")
                require_width(count + len(controls))
                controls[:0] = [int(name == "ctrl")] * count
        wanted, found = len(controls) + gate.qubits, len(call.operands)
        if found != wanted and (gate.qubits or found < wanted):  # PennyLane's gphase names qubits
            raise Invalid(f"{call.name} takes {wanted} qubit(s) here, not {found}")
        self._budget.spend(len(controls) * len(result.parts))
        return modifiers.controlled(result, controls) if controls else result

    def define(self, node: syntax.GateDefinition) -> None:
        """A file's own definition wins over the library's."""
        name, shape = node.name, (len(node.parameters), len(node.qubits))
        if name in self._own:
            raise Invalid(f"the gate {name} is defined twice")
        self._own.add(name)
        known = GATES.get(name)
        known = known if known and (known.angles, known.qubits) == shape else None
        if node.body is None:
            if (known is None or name in _IN_TURNS) and name not in _WAITS:
                self._global[name] = Defined(*shape, _opaque(name), _opaque(name))
            return
        called = list(self._called(node.body, set(node.qubits)))
        require_size(size := sum(gate.size for _, gate in called) or 1)
        remembered = lru_cache(maxsize=256)(partial(self._expanded, node, dict(called)))

        def expanded(angles: Sequence[Any]) -> Expansion:
            return remembered(tuple(angles))

        gate = Defined(*shape, expanded, expanded, size)
        is_known = known is not None and _is_like(gate, known)
        self._global[name] = gate._replace(plain=GATES[name].at) if is_known else gate

    def _called(self, block: syntax.Block, qubits: set[str]) -> Iterator[tuple[str, Defined]]:
        for at, statement in block.statements:
            if type(statement) is syntax.For:
                yield from self._called(statement.body, qubits)
            elif flaw := self._flaw(statement, qubits):
                raise located(flaw, block.source.line(at))
            elif type(statement) is syntax.GateCall and statement.name in self._global:
                yield statement.name, self._global[statement.name]

    def _flaw(self, statement: Any, qubits: set[str]) -> Invalid | None:
        """Why it cannot stand in the body of a gate on these qubits."""
        if type(statement) not in (syntax.GateCall, syntax.Wait):
            return statement and Invalid("a gate's body holds only gates, barriers and loops")
        if not all(type(qubit) is str and qubit in qubits for qubit in statement.operands):
            return Invalid("a gate's body may act only on that gate's own qubits")
        if type(statement) is syntax.Wait or statement.name in self._global:
            return None
        return None if statement.name in _WAITS else undefined(statement.name)

    def _expanded(
        self, node: syntax.GateDefinition, called: Mapping[str, Defined], angles: Sequence[Any]
    ) -> Expansion:
        assert node.body is not None
        self._budget.spend(round_cost(node.body.length))
        names = dict(zip(node.parameters, map(Variable, angles), strict=True))
        names |= {name: Variable(single_qubit(at)) for at, name in enumerate(node.qubits)}
        outer, self.body = self.body, (body := Body(called, len(node.qubits)))
        try:
            with self._evaluator.within(names, outer=1):
                self._run(node.body)
        finally:
            self.body = outer
        if len(node.qubits) <= 2:  # beyond those that the text spells out, which are paid for
            self._budget.spend(_MATRIX_COST * max(0, len(body.parts) - node.body.length))
        phase = body.phase.expression() if isinstance(body.phase, Angle) else body.phase
        return Expansion(body.parts, phase).fused(len(node.qubits), node.name)


def undefined(name: str) -> Invalid:
    return Invalid(f"the gate {name:.60} is not defined. Define it, or include its file")


def _opaque(name: str) -> Callable[[Sequence[Any]], Expansion]:
    def refused(_: Sequence[Any]) -> Expansion:
        raise Unsupported(f"the gate {name} is opaque. Give it a definition")

    return refused


def _is_like(gate: Defined, known: Known) -> bool:
    """Whether it is the library's gate of that name, which stays one gate even with a symbol."""
    for probe in _PROBES[: 3 if gate.angles else 1]:
        try:
            own = gate.exact(probe[: gate.angles])
        except InputError:
            return False
        wanted = known.at(probe[: gate.angles]).matrix(gate.qubits)
        if not own.is_numeric or not equal_up_to_phase(own.matrix(gate.qubits), wanted):
            return False
    return True
