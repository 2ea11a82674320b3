"""What a pass is, and the two stages that run a user's own and check what each returns."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import cirq

from qhw.circuit.dynamic import lower_any
from qhw.circuit.lowering import circuit_qubits
from qhw.circuit.native import flaw, symbols_in
from qhw.circuit.ops import Measurement
from qhw.compiler.compiled import Compiled
from qhw.core.errors import DoesNotFitError, InputError

Form = TypeVar("Form")

Pass = Callable[[Form], Form]
"""From a circuit to one of the same form that does the same."""

Passes = Pass[Form] | Iterable[Pass[Form]] | None


def passes_of(given: Passes[Form], option: str) -> list[Pass[Form]]:
    listed: list[Any] = (
        [] if given is None else list(given) if isinstance(given, Iterable) else [given]
    )
    if not all(map(callable, listed)):
        raise InputError(f"{option} takes a function or a list of functions, not {given!r:.60}.")
    return listed


def run_before_routing(
    circuit: cirq.AbstractCircuit, passes: list[Pass[cirq.Circuit]]
) -> cirq.AbstractCircuit:
    if not passes:
        return circuit
    qubits, measurements = circuit_qubits(circuit), _results(circuit)

    def checked(result: cirq.AbstractCircuit) -> cirq.Circuit:
        return _on_the_same_qubits(result, qubits, measurements)

    result = circuit.unfreeze(copy=True)  # a pass may change it in place
    for one in passes:
        result = _run(one, result, cirq.AbstractCircuit, checked)
    return result


def run_after_scheduling(compiled: Compiled, passes: list[Pass[Compiled]]) -> Compiled:
    result = compiled
    for one in passes:
        result = _run(one, result, Compiled, lambda found: _for_the_same_job(found, compiled))
    return result


def _run(one: Pass[Form], circuit: Form, kind: type, checked: Callable[[Any], Form]) -> Form:
    """Any refusal names the pass. An error in the pass's own code keeps its traceback."""
    name = getattr(one, "__name__", type(one).__name__)
    try:
        result = one(circuit)
        if not isinstance(result, kind):
            raise InputError(f"It must return a {type(circuit).__name__}, not {result!r:.60}.")
        return checked(result)
    except DoesNotFitError as error:
        if not isinstance(circuit, Compiled):
            raise
        reasons = [f"after the pass {name}, {reason}" for reason in error.reasons]
        raise DoesNotFitError.because(circuit.device.name, reasons, "Change the pass.") from error
    except InputError as error:
        raise InputError(f"The pass {name} failed. {error}") from error


def _results(circuit: cirq.AbstractCircuit) -> tuple[Measurement, ...]:
    """Without the numbers of recorded bits, which follow the order of the gates."""
    return tuple(m._replace(bits=(0,) * len(m.bits)) for m in lower_any(circuit).measurements)


def _on_the_same_qubits(
    result: cirq.AbstractCircuit, qubits: tuple[cirq.Qid, ...], read: tuple[Measurement, ...]
) -> cirq.Circuit:
    if added := result.all_qubits().difference(qubits):
        raise InputError(f"It added the qubit {min(added)}. Keep to the circuit's own.")
    # Cirq forgets a qubit whose gates have all cancelled.
    forgotten = cirq.Circuit(cirq.I.on_each(sorted(set(qubits) - result.all_qubits())))
    whole = forgotten + result.unfreeze()
    if _results(whole) != read:
        raise InputError("It changed the measurements. Leave them as they are.")
    return whole


def _for_the_same_job(result: Compiled, before: Compiled) -> Compiled:
    for name in ("device", "qubits", "measurements"):
        if getattr(result, name) != getattr(before, name):
            raise InputError(f"It changed the {name}. Return compiled.with_ops(...).")
    for fault in filter(None, map(flaw, result.ops)):
        raise InputError(f"It gave a malformed operation: {fault}.")
    for symbol in sorted(set(symbols_in(result.ops)) - set(result.symbols)):
        raise InputError(f"It used the symbol {symbol}, which is not among the circuit's symbols.")
    return result if result is before else replace(result, ops=tuple(result.ops), given=None)
