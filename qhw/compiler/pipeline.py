"""`qhw.compile`: lower, simplify, place and route, and write native gates."""

from collections.abc import Mapping, Sequence, Set, Sized
from functools import lru_cache
from numbers import Integral
from typing import Any

import cirq

from qhw.circuit.lowering import Lowered, circuit_qubits, lower
from qhw.circuit.native import physical_qubits
from qhw.circuit.ops import Op, moved
from qhw.circuit.recognition import as_native
from qhw.circuit.snapshots import Content, content_of
from qhw.circuit.wide_gates import classical_name
from qhw.compiler.chip import chip_of
from qhw.compiler.compiled import Compiled
from qhw.compiler.passes.gate_forms import Blocks, Merging, Mode
from qhw.compiler.passes.parity import with_parity_networks
from qhw.compiler.routing.place import Placement, Placer
from qhw.core.errors import DoesNotFitError, InputError
from qhw.device import Device, DeviceLike, load_device

Layout = Mapping[cirq.Qid, Any] | Sequence[Any]

_GAIN_FOR_A_SPARE = 0.02


def compile(
    circuit: cirq.AbstractCircuit,
    device: DeviceLike,
    *,
    layout: Layout | None = None,
    as_is: bool = False,
    blocks: bool = False,
    spare_qubits: int | None = None,
    seed: int | None = None,
) -> Compiled:
    """Turns a unitary circuit with terminal measurements into native gates on live couplers.

    Symbols survive, so one result serves all their values. The unitary is kept up to a global
    phase and the move from `initial_layout` to `final_layout`.

    Args:
        device: A `Device`, a catalogue name or a file.
        layout: The physical qubit on which each logical qubit starts, as a mapping or as a
            sequence in the logical qubits' sorted order. Each is a Cirq qubit or the device's id.
            By default the compiler chooses them by their calibration.
        as_is: Take a circuit that is already native on physical qubits, and change nothing.
        blocks: For circuits of X, CNOT, Toffoli and SWAP: keep each as a block of native gates,
            for the bit-sliced engine. This keeps the action on basis states but not the phases.
        spare_qubits: How many more qubits than the circuit has routing may use. Each makes exact
            noisy simulation four times as costly, so it is used only where it clearly pays. By
            default 1 or, with a layout, as many as it takes to join the qubits.
        seed: Of the search for a placement; by default 0.

    Raises:
        DoesNotFitError: The device cannot run the circuit.
    """
    device = load_device(device)
    for name, value in (("spare_qubits", spare_qubits), ("seed", seed)):
        if value is not None and (not isinstance(value, Integral) or value < 0):
            raise InputError(f"{name} must be a whole number of at least 0, not {value!r}.")
    if as_is:
        given = dict(layout=layout, blocks=blocks or None, spare_qubits=spare_qubits, seed=seed)
        for name in (name for name, value in given.items() if value is not None):
            raise InputError(f"as_is=True changes nothing, so it takes no {name}.")
        given, native, qubits, ids, measurements, symbols = as_native(circuit, device)
        return Compiled(device, native, qubits, ids, ids, measurements, symbols, given=given)
    width = len(circuit_qubits(circuit))
    if width > len(device.live_qubits):
        reason = f"it needs {width} qubits, and the device has {len(device.live_qubits)} that work"
        raise DoesNotFitError.because(device.name, [reason], "Use a larger device.")

    lowered = lower(circuit)
    pinned = [] if layout is None else _pinned_ids(layout, lowered.qubits, device)
    chip, spare = chip_of(device, width, pinned), 1 if spare_qubits is None else spare_qubits
    mode: Mode = Blocks(chip) if blocks else Merging(chip)
    ops, wire_of = _without_swaps(lowered)
    forms = [(mode.prepare(ops), wire_of)]
    if not blocks and (rewritten := with_parity_networks(forms[0][0], width)):
        forms.append((mode.prepare(rewritten[0]), [rewritten[1][wire] for wire in wire_of]))
    read = [qubit for m in lowered.measurements for qubit in m.qubits] or range(width)

    def finish(placement: Placement, ends: list[int]) -> Compiled:
        ids = [chip.ids[site] for site in placement.sites]
        native, native_blocks = mode.native(moved(placement.ops, ids))
        return Compiled(
            device,
            tuple(native),
            lowered.qubits,
            tuple(ids[slot] for slot in placement.start),
            tuple(ids[placement.end[wire]] for wire in ends),
            lowered.measurements,
            lowered.symbols,
            placement.swaps,
            native_blocks,
        )

    results = []
    for ops, ends in forms:
        placer = Placer(ops, width, [ends[q] for q in read], chip, mode, seed or 0, spare)
        if layout is not None:
            results.append(finish(placer.pinned([chip.site[id_] for id_ in pinned]), ends))
            continue
        for placement in placer.free():
            results.append(finish(placement, ends))
            if better := placer.moved_to_best(placement, results[-1].usage):
                results.append(finish(better, ends))

    if spare_qubits is not None:
        needed = min(len(compiled.touched) for compiled in results) - width
        results = [found for found in results if len(found.touched) - width <= spare_qubits]
        if not results:
            reason = f"joining the layout's qubits takes {needed} more, and spare_qubits is {spare}"
            raise DoesNotFitError.because(device.name, [reason], "Change one of them.")

    def badness(compiled: Compiled) -> float:
        # Calibrations drift towards the typical, so each gate also counts at a typical error.
        expected = compiled.loss + chip.typical_link_cost * compiled.two_qubit_count
        return expected * (1 + _GAIN_FOR_A_SPARE * (len(compiled.touched) - width))

    return min(results, key=badness)


def compiled_once(circuit: cirq.AbstractCircuit, device: Device, blocks: bool) -> Compiled:
    """As the models compile: kept for the next call, and without spare qubits, which slow training."""
    return _compiled_once(content_of(circuit), device, blocks)


@lru_cache(maxsize=64)
def _compiled_once(content: Content, device: Device, blocks: bool) -> Compiled:
    return compile(content.circuit, device, blocks=blocks, spare_qubits=0)


def _without_swaps(lowered: Lowered) -> tuple[list[Op], list[int]]:
    """Replaces the circuit's own SWAPs by renaming. Also returns each qubit's wire at the end."""
    wire_of = list(range(len(lowered.qubits)))
    ops: list[Op] = []
    for op in lowered.ops:
        if len(op.qubits) == 2 and classical_name(op) == "swap":
            a, b = op.qubits
            wire_of[a], wire_of[b] = wire_of[b], wire_of[a]
        else:
            ops += moved([op], wire_of)
    return ops, wire_of


def _pinned_ids(layout: Layout, qubits: tuple[cirq.Qid, ...], device: Device) -> list[int]:
    if isinstance(layout, Mapping):
        if missing := [qubit for qubit in qubits if qubit not in layout]:
            raise InputError(f"The layout has no place for {missing[0]}. Give one for every qubit.")
        if foreign := [qubit for qubit in layout if qubit not in qubits]:
            raise InputError(f"The layout places {foreign[0]}, which the circuit lacks. Remove it.")
        layout = [layout[qubit] for qubit in qubits]
    if isinstance(layout, str | Set) or not isinstance(layout, Sized):
        raise InputError(f"layout must be a list or a mapping of qubits, not {layout!r:.60}.")
    if len(layout) != len(qubits):
        raise InputError(f"The layout has {len(layout)} places for {len(qubits)} qubits.")
    named = {qubit: id_ for id_, qubit in physical_qubits(device).items()}
    ids: list[int] = []
    for place in layout:
        id_ = named.get(place) if isinstance(place, cirq.Qid) else place
        if not isinstance(id_, Integral) or not device.is_live(int(id_)):
            reason = f"{place!r} is not one of its live qubits, which are named like {min(named)!r}"
            raise DoesNotFitError.because(device.name, [reason], "Change the layout.")
        if int(id_) in ids:
            raise InputError(f"The layout uses {place} twice. Give each qubit its own place.")
        ids.append(int(id_))
    return ids
