"""Runs a file's statements, and hands what they do to the qubits to a `Builder`."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import cirq
import sympy

from qhw.circuit.angles import Angle
from qhw.circuit.conditions import ALWAYS, Cases
from qhw.core.errors import InputError, LimitError
from qhw.formats.qasm import syntax, vendors
from qhw.formats.qasm.budget import Budget, round_cost
from qhw.formats.qasm.building import Bit, Builder, wait_gate
from qhw.formats.qasm.errors import Invalid, Unsupported, located
from qhw.formats.qasm.expressions import Evaluator, Kind, Variable
from qhw.formats.qasm.gates import Gates, undefined
from qhw.formats.qasm.includes import Includes
from qhw.formats.qasm.library import GATES, Expansion
from qhw.formats.qasm.measured import Bits, Cell
from qhw.formats.qasm.values import (
    Duration,
    Qubits,
    binary,
    described,
    require_width,
    single_qubit,
    whole,
)

# Tokens that take as long as opening a file, making a symbol, and one qubit or bit of an operation.
_FILE_COST, _SYMBOL_COST, _WIRE_COST = 2_000, 100, 10


class _Jumped(Exception):
    """On its way from a break, continue, return or end to what it leaves."""

    def __init__(self, kind: str, value: Any, where: Callable[[], str]) -> None:
        self.kind, self.value, self.where = kind, value, where


class Unroller:
    def __init__(self, includes: Includes, first_id: int = 0) -> None:
        """`first_id` is the device's id for $0."""
        self._includes, self._first_id = includes, first_id
        self._budget, self._builder = Budget(), Builder()
        quantum: dict[type, Any] = {syntax.Physical: self._physical, syntax.Measure: self._measured}
        self._values = Evaluator(self._budget, quantum)
        self._gates = Gates(self._values, self._budget, self._run)
        self._cases = ALWAYS  # in which the present branch runs
        self._width = 0
        self._ids: set[int] = set()  # of the physical qubits so far
        self._bits: dict[Bit, Cell] = {}
        self._outputs: set[str] = set()
        self._tested: set[str] = set()  # the names that conditions and other bits depend on
        self._assigned_at: dict[Cell, Callable[[], str]] = {}
        self._fed_forward: dict[int, Cases] = {}
        self._statement: tuple[syntax.Block, int]
        self._by_node: dict[type, Callable[[Any], Any]] = {
            type(None): lambda _: None,
            syntax.GateCall: self._call,
            syntax.GateDefinition: self._define_gate,
            syntax.Subroutine: self._define_subroutine,
            syntax.Declaration: self._declare,
            syntax.Alias: self._alias,
            syntax.Assignment: self._assign,
            syntax.Evaluation: lambda node: self._values.value(node.value),
            syntax.Reset: self._reset,
            syntax.Wait: self._wait,
            syntax.Box: self._box,
            syntax.Scope: lambda node: self._run_within(node.body),
            syntax.If: self._if,
            syntax.For: self._for,
            syntax.While: self._while,
            syntax.Jump: self._jump,
            syntax.Include: self._include,
            syntax.BraketPragma: self._braket_pragma,
        }

    @property
    def is_physical(self) -> bool:
        return bool(self._ids)

    def circuit(self, program: syntax.Block) -> cirq.Circuit:
        try:
            self._run(program)
        except _Jumped as jump:
            if jump.kind != "end":
                raise located(Invalid(f"{jump.kind} has nothing to leave"), jump.where()) from None
        return self._builder.circuit(self._width, self._results(), self.is_physical)

    def _results(self) -> dict[Bit, int | None]:
        """A bit that is computed on the way to a condition is scratch, and no part of them."""
        results: dict[Bit, int | None] = {}
        taken = set[int | None]()
        for bit, cell in self._bits.items():
            if self._outputs and bit.register not in self._outputs:
                continue
            is_derived = not cell.is_known and (cell.reading is None or cell.reading in taken)
            if is_derived and bit.register not in self._tested:
                cause = f"the result's bit {bit} is computed or copied, and qhw gives only readings"
                raise located(Unsupported(cause), self._assigned_at[cell]())
            results[bit] = None if is_derived else cell.reading
            taken.add(cell.reading)
        return results

    def _run(self, block: syntax.Block) -> None:
        by_node = self._by_node
        for at, statement in block.statements:
            self._statement = block, at
            try:
                by_node[type(statement)](statement)
            except (Invalid, Unsupported, LimitError, RecursionError) as error:
                raise located(error, block.source.line(at)) from None

    def _run_within(self, block: syntax.Block) -> None:
        with self._values.within({}):
            self._run(block)

    def _here(self) -> Callable[[], str]:
        block, at = self._statement
        return partial(block.source.line, at)

    # Declarations

    def _require_global(self, what: str) -> None:
        if not self._values.is_global:
            raise Invalid(f"{what} may stand only outside all blocks")

    def _include(self, node: syntax.Include) -> None:
        self._require_global("an include")
        with self._includes.opened(node.name) as block:
            if block is not None:
                self._budget.spend(_FILE_COST + block.length)
                self._run(block)

    def _define_gate(self, node: syntax.GateDefinition) -> None:
        self._require_global("a gate's definition")
        self._gates.define(node)

    def _define_subroutine(self, node: syntax.Subroutine) -> None:
        self._require_global("a subroutine's definition")
        if node.name in self._values.subroutines:
            raise Invalid(f"the subroutine {node.name} is defined twice")
        self._values.subroutines[node.name] = partial(self._subroutine, node)

    def _declare(self, node: syntax.Declaration) -> None:
        name, kind = node.name, self._values.kind(node.type)
        if kind.name == "qubit":
            self._require_global("a qubit's declaration")
            self._values.declare(name, Variable(self._new_qubits(kind.size)))
            return
        if node.role == "input":
            self._require_global("an input")
            self._budget.spend(_SYMBOL_COST * math.prod(kind.shape or ()))
            self._values.declare(name, Variable(_symbols(_unescaped(name), kind)), is_constant=True)
            return
        where = self._here()
        value: Any = (
            _blank(kind)
            if node.value is None
            else self._assignable(node.value, kind.name, kind.size)
        )
        value = None if value is None else self._values.cast(value, kind)
        is_constant = node.role == "const"
        variable = Variable(value, None if is_constant else kind, self._cases)
        self._values.declare(name, variable, is_constant)
        if kind.name == "bit" and kind.shape is None and self._values.is_global and not is_constant:
            places = [None] if kind.size is None else range(kind.size)
            self._bits |= zip((Bit(name, at) for at in places), value.cells, strict=True)
            self._assigned_at |= dict.fromkeys(value.cells, where)
            self._outputs |= {name} if node.role == "output" else set()
            require_width(len(self._bits))

    def _new_qubits(self, size: int | None) -> Qubits:
        ids = range(self._width, self._width + (size or 1))
        self._width = ids.stop
        require_width(self._width)
        self._require_one_kind()
        return Qubits(ids, size is None)

    def _physical(self, node: syntax.Physical) -> Qubits:
        self._ids.add(id_ := node.id + self._first_id)
        self._require_one_kind()
        return single_qubit(id_)

    def _require_one_kind(self) -> None:
        if self._width and self._ids:
            raise Unsupported("it has both declared and physical qubits. Use one kind")

    def _alias(self, node: syntax.Alias) -> None:
        value = self._values.value(node.value)
        if not isinstance(value, Qubits | Bits):
            raise Unsupported(f"let names only qubits and bits, and not {described(value)}")
        self._values.declare(
            node.name, Variable(value, Kind("bit") if type(value) is Bits else None)
        )

    # Assignments

    def _assignable(self, node: syntax.Expression, kind: str, size: int | None) -> Any:
        value = self._values.value(node)
        if value is None:
            raise Invalid("the subroutine returns nothing")
        if type(node) is syntax.Measure and kind == "bit" and len(value.cells) != (size or 1):
            raise Invalid(f"{len(value.cells)} qubit(s) are measured into {size or 1} bit(s)")
        return value

    def _assign(self, node: syntax.Assignment) -> None:
        name, where = node.target, self._here()
        while type(name) is syntax.Index:
            name = name.base
        variable = self._values.variable(name)
        if (kind := variable.kind) is None:
            raise Invalid(f"{name} cannot be assigned to")
        is_direct = self._cases in (ALWAYS, variable.cases)
        if kind.name in ("bit", "bool") and type(target := self._values.value(node.target)) is Bits:
            size = len(target.cells)
            self._tested.update(set(syntax.names_in(node.value)) - {name})
            value = self._assignable(node.value, kind.name, size)
            value = self._values.cast(value, Kind(kind.name, size))
            for cell, new in zip(target.cells, value.cells, strict=True):
                choice = self._values.logic.choice
                cell.cases = new.cases if is_direct else choice(self._cases, new.cases, cell.cases)
                self._assigned_at[cell] = where
            return
        if not is_direct:
            raise Unsupported(f"{name} is assigned under an if on a measurement")
        value = self._assignable(node.value, kind.name, kind.size)
        if type(node.target) is str:
            variable.value = self._values.cast(value, kind)
            return
        array = self._values.value(node.target.base)
        place = self._values.places(node.target, len(array)) if isinstance(array, list) else None
        if not isinstance(place, int) or isinstance(array[place], list):
            raise Unsupported(
                f"a part of {name} is assigned to that is not one element of an array"
            )
        array[place] = self._values.cast(value, kind._replace(shape=None))

    # Operations on qubits

    def _qubits(self, node: syntax.Expression) -> Qubits:
        value = self._values.value(node)
        if type(value) is not Qubits:
            raise Invalid(f"expected a qubit, but found {described(value)}")
        if not value.is_single:
            self._budget.spend(len(value.ids))
        return value

    def _broadcast(self, operands: Sequence[syntax.Expression]) -> list[tuple[int, ...]]:
        """The qubits of each call: with registers, there is one for each of their places."""
        values = list(map(self._qubits, operands))
        if len(values) == 1 and values[0].is_single:
            return [tuple(values[0].ids)]
        sizes = {len(value.ids) for value in values if not value.is_single}
        if not sizes:
            calls = [tuple([value.ids[0] for value in values])]
        elif len(sizes) > 1:
            raise Invalid("its registers differ in size")
        else:
            self._budget.spend((size := sizes.pop()) * len(values))
            calls = [tuple(v.ids[0 if v.is_single else at] for v in values) for at in range(size)]
        if len(values) > 1 and any(len(set(qubits)) < len(qubits) for qubits in calls):
            raise Invalid("it names the same qubit twice")
        return calls

    def _apply(self, gate: Expansion, qubits: tuple[int, ...], cases: Cases) -> None:
        if (body := self._gates.body) is not None:
            self._budget.spend(len(gate.parts) * (len(qubits) + 1))
            body.add(gate, qubits)
            return
        if cases is not ALWAYS:
            self._budget.spend(_WIRE_COST * len(gate.parts) * sum(map(len, cases)))
        for part, places in gate.parts:
            on = qubits if len(qubits) == 1 else tuple([qubits[place] for place in places])
            if type(part) is cirq.WaitGate and cases != ALWAYS:
                if part.duration:
                    self._require_certain("a delay", on)
                self._builder.gate(part, on)
            else:
                self._builder.gate(part, on, cases)

    def _require_certain(self, what: str, qubits: Sequence[int]) -> None:
        if self._cases != ALWAYS:
            raise Unsupported(
                f"it has {what} on qubit {qubits[0]} within an if, and qhw conditions only gates. "
                "Move it out"
            )

    def _call(self, node: syntax.GateCall) -> None:
        if not node.operands and not node.modifiers and node.name in self._values.subroutines:
            self._values.value(syntax.Call(node.name, node.arguments))
        elif (gate := self._gates.find(node.name)) is None:
            self._vendors_call(node)
        else:
            expansion = self._gates.expansion(node, gate)
            for qubits in self._broadcast(node.operands):
                self._apply(expansion, qubits, self._cases)

    def _vendors_call(self, node: syntax.GateCall) -> None:
        match node:
            case syntax.GateCall(name, [time], [_], []) if unit := vendors.WAITS.get(name):
                self._wait(syntax.Wait(binary("*", unit, self._values.value(time)), node.operands))
            case syntax.GateCall(name, [], [_, *_], []) if name in vendors.BARRIERS:
                self._wait(syntax.Wait(None, node.operands))
            case syntax.GateCall("measure_ff", [key], [qubit], []):
                reading = self._measured(syntax.Measure(qubit)).cells[0]
                self._fed_forward[whole(self._values.value(key))] = reading.cases
            case syntax.GateCall("cc_prx", [angle, axis, key], [_], []):
                if (key := whole(self._values.value(key))) not in self._fed_forward:
                    raise Invalid(f"no measure_ff before it has the key {key!s:.30}")
                pulse = GATES["prx"].at([self._values.angle(angle), self._values.angle(axis)])
                cases = self._values.logic.both(self._cases, self._fed_forward[key])
                for qubits in self._broadcast(node.operands):
                    self._apply(pulse, qubits, cases)
            case syntax.GateCall(name) if name in self._values.subroutines:
                raise Invalid(f"{name} is a subroutine, so its qubits belong in its brackets")
            case _:
                raise undefined(node.name)

    def _braket_pragma(self, node: syntax.BraketPragma) -> None:
        gate = vendors.braket_gate(node.name, list(map(self._values.value, node.arguments)))
        if gate.num_qubits() != len(node.operands):
            raise Invalid(f"its {node.name} takes {gate.num_qubits()} qubit(s)")
        for qubits in self._broadcast(node.operands):
            self._builder.gate(gate, qubits, self._cases)

    def _measured(self, node: syntax.Measure) -> Bits:
        qubits = self._qubits(node.qubits).ids
        self._require_certain("a measurement", qubits)
        if self._gates.body is not None:
            raise Invalid("a gate's body cannot measure")
        return Bits([Cell([((self._builder.measure(qubit), True),)]) for qubit in qubits])

    def _reset(self, node: syntax.Reset) -> None:
        qubits = self._qubits(node.qubits).ids
        self._require_certain("a reset", qubits)
        for qubit in qubits:
            self._builder.reset(qubit)

    def _wait(self, node: syntax.Wait) -> None:
        """A delay on several qubits also synchronises them."""
        operands = node.operands
        if node.duration is None:  # pytket's barriers may name bits too
            operands = [node for node in operands if type(self._values.value(node)) is not Bits]
        qubits = tuple(dict.fromkeys(q for operand in operands for q in self._qubits(operand).ids))
        if not node.operands:
            width = self._width if self._gates.body is None else self._gates.body.width
            qubits = tuple(range(width) or sorted(self._ids))
            self._budget.spend(len(qubits))
        time = Duration(0.0) if node.duration is None else self._values.value(node.duration)
        if type(time) is not Duration:
            raise Invalid(f"a delay takes a duration, such as 100ns, and not {described(time)}")
        if time.nanos < 0 or time.ticks < 0:
            if time.nanos > 0 or time.ticks > 0:
                raise Unsupported("a delay is a difference of dt and seconds. Use one unit")
            raise Invalid("a delay is negative")
        if qubits:
            self._budget.spend(_WIRE_COST * len(qubits))
            wait = wait_gate(len(qubits), time.nanos, time.ticks)
            self._apply(Expansion([(wait, tuple(range(len(qubits))))]), qubits, self._cases)

    def _box(self, node: syntax.Box) -> None:
        start = len(self._builder.steps)
        try:
            self._run_within(node.body)
        finally:
            self._budget.spend(len(self._builder.steps) - start)
            self._builder.fence(start)

    # Control flow

    def _if(self, node: syntax.If) -> None:
        self._tested.update(syntax.names_in(node.condition))
        met = self._values.cases(self._values.value(node.condition))
        self._branch(met, node.body)
        if node.otherwise is not None:
            self._branch(self._values.logic.unless(met), node.otherwise)

    def _branch(self, met: Cases, block: syntax.Block) -> None:
        if met == ALWAYS:
            self._run_within(block)
        elif cases := self._values.logic.both(self._cases, met):
            outer, self._cases = self._cases, cases
            try:
                self._run_within(block)
            except _Jumped as jump:
                cause = Unsupported(f"a {jump.kind} depends on a measurement")
                raise located(cause, jump.where()) from None
            self._cases = outer

    def _for(self, node: syntax.For) -> None:
        self._budget.require(self._least_cost(node))
        kind = None if node.type is None else self._values.kind(node.type)
        for value in self._values.rounds(node.values)[0]:
            variable = Variable(
                self._values.cast(value, kind) if kind else value, kind, self._cases
            )
            if not self._round(node.body, {node.name: variable}):
                break

    def _least_cost(self, loop: syntax.For) -> int:
        """Of loops with constant ranges, so that a huge nest is refused before it is unrolled."""
        if loop.body.jumps or type(loop.values) is not syntax.Range:
            return 0
        subroutines, self._values.subroutines = self._values.subroutines, {}
        count = 0
        with suppress(InputError), self._values.within({}, outer=1):
            count = self._values.rounds(loop.values)[1]
        self._values.subroutines = subroutines
        inner = (node for _, node in loop.body.statements if type(node) is syntax.For)
        return count * (round_cost(loop.body.length) + sum(map(self._least_cost, inner)))

    def _while(self, node: syntax.While) -> None:
        while cases := self._values.cases(self._values.value(node.condition)):
            if cases != ALWAYS:
                raise Unsupported("a while loop depends on a measurement. Give it a fixed length")
            if not self._round(node.body, {}):
                break

    def _round(self, body: syntax.Block, names: dict[str, Variable]) -> bool:
        """Whether the loop goes on."""
        self._budget.spend(round_cost(body.length))
        try:
            with self._values.within(names):
                self._run(body)
        except _Jumped as jump:
            if jump.kind not in ("break", "continue"):
                raise
            return jump.kind == "continue"
        return True

    def _jump(self, node: syntax.Jump) -> None:
        where = self._here()
        raise _Jumped(node.kind, self._values.value(node.value), where)

    def _subroutine(self, node: syntax.Subroutine, arguments: list[Any]) -> Any:
        if self._gates.body is not None:
            raise Unsupported("a gate's body calls a subroutine")
        if len(arguments) != len(node.parameters):
            raise Invalid(f"{node.name} takes {len(node.parameters)} argument(s)")
        self._budget.spend(round_cost(node.body.length))
        with self._values.within({}, outer=2):
            for (type_, name), value in zip(node.parameters, arguments, strict=True):
                kind = self._values.kind(type_)
                value = self._values.cast(
                    value, kind if kind.shape is None else kind._replace(shape=())
                )
                is_own = kind.shape is None  # an array stays the caller's
                writable = None if kind.name == "qubit" else kind
                self._values.declare(
                    name, Variable(value, writable, self._cases if is_own else None)
                )
            try:
                self._run(node.body)
            except _Jumped as jump:
                if jump.kind == "end":
                    raise
                if jump.kind != "return":
                    raise Invalid(f"a {jump.kind} in {node.name} has nothing to leave") from None
                if node.result is not None and jump.value is not None:
                    return self._values.cast(jump.value, self._values.kind(node.result))
        return None


def _blank(kind: Kind) -> Any:
    """What a variable holds at first: bits are 0, as on every chip, and so are arrays."""
    if kind.shape:
        return [_blank(kind._replace(shape=kind.shape[1:])) for _ in range(kind.shape[0])]
    if kind.shape is None and kind.name not in ("bit", "bool"):
        return None
    return Duration(0.0) if kind.name == "duration" else 0


def _unescaped(name: str) -> str:
    """Qiskit writes the parameter θ[0] as _θ_0_."""
    found = re.fullmatch(r"_(\w+)_([0-9]{1,9})_", name)
    return f"{found[1]}[{int(found[2])}]" if found else name


def _symbols(name: str, kind: Kind) -> Any:
    if kind.name not in ("float", "angle"):
        raise Unsupported(
            f"an input must be a float or an angle, and {name} is of type {kind.name}"
        )
    if not kind.shape:
        return Angle.of(sympy.Symbol(name))
    inner = kind._replace(shape=kind.shape[1:])
    return [_symbols(f"{name}[{at}]", inner) for at in range(kind.shape[0])]
