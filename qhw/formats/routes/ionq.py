"""IonQ: the `input` of a job in native gates, as JSON. Angles are in turns, and all qubits are read."""

import math
from collections.abc import Iterator

from qhw.circuit.angles import Angle
from qhw.circuit.dynamic import is_dynamic
from qhw.circuit.native import NativeOp
from qhw.formats.routes.phases import with_zz_in_range, without_rz
from qhw.formats.routes.route import (
    Native,
    Route,
    is_ionq,
    lacking_delays,
    lacking_identity,
    lacking_invert_masks,
)

_TURN = 2 * math.pi


def obstacles(native: Native) -> Iterator[str]:
    yield from lacking_invert_masks(native)
    yield from lacking_delays(native)
    yield from lacking_identity(native)
    if is_dynamic(native.ops):
        yield "it measures only at the end, and has no reset and no conditions"


def rewritten(native: Native) -> Native:
    """Native gates run as they are written, and there is no barrier."""
    return native._replace(ops=without_rz(with_zz_in_range(native.gates)))


def _turns(angle: Angle) -> str:
    return angle.terms[0][0].name if angle.terms else repr(angle.constant / _TURN)


def _gate(op: NativeOp) -> str:
    if op.name == "zz":
        return f'{{"gate": "zz", "targets": {list(op.qubits)}, "angle": {_turns(op.angles[0])}}}'
    return f'{{"gate": "{op.name}", "target": {op.qubits[0]}, "phase": {_turns(op.angles[0])}}}'


def _text(native: Native) -> str:
    gates = ",".join(f"\n {_gate(op)}" for op in native.gates)
    return f'{{"gateset": "native", "qubits": {native.touched[-1] + 1}, "circuit": [{gates}\n]}}\n'


IONQ = Route(".json", is_ionq, obstacles, rewritten, _text, False, radians_per_unit=_TURN)
