"""From a QNode and what is known of its arguments to one tape."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import autoray
import numpy as np
import pennylane as qml

from qhw.circuit.parameters import ParamsLike, element
from qhw.core.errors import InputError, QhwError
from qhw.formats.frameworks.tracing import Probe, Traced, symbolic, traced_in

for _kind in (Traced, Probe):
    autoray.register_backend(_kind, "numpy")  # which is how qml.math finds its functions

_FIX = (
    "If an argument is an array, give its shape, as in qhw.with_shapes(qnode, w=(2, 3)). If "
    "the circuit depends on its value, fix that, as in functools.partial(qnode, layers=2)."
)


class Recorded(NamedTuple):
    """
    Attributes:
        symbols: Of all its symbolic arguments, in their order.
        wires: Its device's, if that has any.
        params: Those that are not in the tape as numbers.
    """

    tape: Any
    symbols: list[str]
    wires: Any
    params: ParamsLike | None


def recorded(qnode: Any, params: ParamsLike | None) -> Recorded:
    """An argument without a default becomes symbols, unless `params` has it by name."""
    if isinstance(qnode, qml.tape.QuantumScript):
        return Recorded(qnode, [], None, params)
    args: tuple[Any, ...] = ()
    keywords: dict[str, Any] = {}
    while isinstance(qnode, partial):
        qnode, args, keywords = qnode.func, qnode.args + args, qnode.keywords | keywords
    if not isinstance(qnode, qml.QNode):
        raise InputError(f"Expected a QNode or a tape, not a {type(qnode).__name__}.")
    signature = inspect.signature(qnode.func)
    try:
        values = dict(signature.bind_partial(*args, **keywords).arguments)
    except TypeError as error:
        raise InputError(f"The QNode does not take those arguments: {error}.") from error
    named = {name: one for name, one in signature.parameters.items() if not _is_variadic(one)}
    given = dict(params) if isinstance(params, Mapping) else {}
    numbers = {n: given.pop(n) for n in named if n in given and not traced_in(values.get(n))}
    values |= {name: _as_array(value) for name, value in numbers.items()}

    def tape_of(arguments: dict[str, Any]) -> Any:
        bound = inspect.BoundArguments(signature, arguments)
        with as_refusal(any(map(traced_in, arguments.values()))):
            tapes, _ = qml.workflow.construct_batch(qnode, "user")(*bound.args, **bound.kwargs)
        if len(tapes) != 1:
            raise InputError(f"The QNode's transforms make {len(tapes)} circuits. Leave them out.")
        return tapes[0]

    free = [name for name, one in named.items() if name not in values and one.default is one.empty]
    if probes := {name: Probe(name) for name in free}:
        tape_of(values | probes)
        values |= {name: symbolic(name, probe.least_shape()) for name, probe in probes.items()}
    tape = tape_of(values)
    if numbers and (rows := tape.batch_size):
        shapes = {n: shape for n in numbers if (shape := np.shape(values[n]))[:1] == (rows,)}
        whole = tape_of(values | {name: symbolic(name, shape) for name, shape in shapes.items()})
        batched = [
            name for name, shape in shapes.items() if _runs_down_the_batch(name, shape, whole)
        ]
        values |= {name: symbolic(name, shapes[name][1:]) for name in batched}
        tape, given = tape_of(values), given | {name: numbers[name] for name in batched}
    symbols = [str(one) for name in named for one in traced_in(values.get(name))]
    return Recorded(tape, symbols, qnode.device.wires, given if numbers else params)


@contextmanager
def as_refusal(is_symbolic: bool) -> Iterator[None]:
    """Any error may come of a stand-in. Without one, the user's own code keeps its traceback."""
    try:
        yield
    except Exception as error:
        if isinstance(error, QhwError) or not is_symbolic:
            raise
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"The QNode's arguments cannot be symbols ({cause}). {_FIX}") from error


def _is_variadic(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)


def _as_array(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, list | tuple) else value


def _runs_down_the_batch(name: str, shape: tuple[int, ...], tape: Any) -> bool:
    """Whether each row of PennyLane's broadcast uses just that row of the argument."""
    row_of = {element(name, index): index[0] for index in np.ndindex(shape)}
    uses = {
        (row, row_of[symbol.name])
        for op in tape.operations
        if op.batch_size
        for values, axes in zip(op.data, op.ndim_params, strict=True)
        if np.ndim(values) > axes
        for row, part in enumerate(values)
        for expression in traced_in(part)
        for symbol in expression.free_symbols
        if symbol.name in row_of
    }
    return bool(uses) and all(row == used for row, used in uses)
