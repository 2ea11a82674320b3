"""IQM: OpenQASM 3 that Qiskit loads as a circuit for IQM's provider, whose qubit 0 is QB1."""

from collections.abc import Iterator

import sympy

from qhw.circuit.angles import Angle
from qhw.circuit.native import NativeOp, symbols_in
from qhw.circuit.ops import moved
from qhw.formats.qasm_out import Dialect, input_names, write_qasm
from qhw.formats.routes.delays import on_the_clock, padded
from qhw.formats.routes.feedback import beyond_feedback, in_iqm_pulses
from qhw.formats.routes.inputs import beyond_arithmetic
from qhw.formats.routes.route import Native, Route, is_iqm, lacking_invert_masks


def _obstacles(native: Native) -> Iterator[str]:
    yield from lacking_invert_masks(native)
    yield from beyond_arithmetic(native)
    yield from beyond_feedback(native)


def _rewritten(native: Native) -> Native:
    """IQM runs each gate as early as it can, so only another schedule needs delays."""
    native = (on_the_clock if native.device.scheduling == "early" else padded)(native)
    return native._replace(ops=in_iqm_pulses(native.ops))


def _text(native: Native) -> str:
    index = {id_: at for at, id_ in enumerate(sorted(native.device.qubit))}
    ops = moved(native.ops, index)
    # Qiskit refuses a value for a symbol that no gate holds, as after a last Z rotation is dropped.
    held = set(symbols_in(ops))
    unused = Angle(0.0, tuple((sympy.Symbol(s), 0.0) for s in native.symbols if s not in held))
    for at, op in enumerate(ops):
        if isinstance(op, NativeOp) and op.angles:
            first = Angle(op.angles[0].constant, op.angles[0].terms + unused.terms)
            ops[at] = op._replace(angles=(first, *op.angles[1:]))
            break
    dialect = Dialect(
        notes=("Run it as it is, without transpiling.", "$0 is QB1."),
        inputs=input_names(native.symbols, reserved={"r"}, pad=True),
        pulse="r",
    )
    measured = [index[qubit] for qubit in native.measured]
    return write_qasm(ops, measured, native.symbols, native.device, 3, native.recorded, dialect)


IQM = Route(".qasm", is_iqm, _obstacles, _rewritten, _text)
