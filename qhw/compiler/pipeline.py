"""`qhw.compile`, stage by stage.

cirq.Circuit   the user's passes before routing
Logical        qhw's own passes, which give one or more circuits that do the same
Compiled       each placed, routed, made native and scheduled; the best one is kept
Compiled       the user's passes after scheduling
"""

import math
from collections.abc import Iterator, Mapping, Sequence, Set, Sized
from dataclasses import replace
from functools import lru_cache, partial
from numbers import Integral, Real
from typing import Any

import cirq

from qhw.circuit.deferral import Lost, deferred
from qhw.circuit.dynamic import is_dynamic, lower_any
from qhw.circuit.dynamic_native import any_as_native
from qhw.circuit.lowering import Lowered, circuit_qubits
from qhw.circuit.native import physical_qubits
from qhw.circuit.ops import moved
from qhw.circuit.snapshots import Content, content_of
from qhw.circuit.symbol_order import as_declared
from qhw.compiler.chip import Chip, chip_of
from qhw.compiler.compiled import Compiled
from qhw.compiler.feedforward import Held, held, released
from qhw.compiler.observed import Observed, supports_of
from qhw.compiler.passes.controls import many_controls
from qhw.compiler.passes.gate_forms import Blocks, GateForm, Merging
from qhw.compiler.passes.logical import Logical
from qhw.compiler.rewriting import rewritten
from qhw.compiler.routing.place import Placement, Placer
from qhw.compiler.stages import Passes, passes_of, run_after_scheduling, run_before_routing
from qhw.compiler.suppression import suppressing_passes
from qhw.core.errors import DoesNotFitError, DynamicError, InputError
from qhw.device import Device, DeviceLike, load_device
from qhw.formats import CircuitLike, for_device, given

LayoutLike = Mapping[cirq.Qid, Any] | Sequence[Any]

_GAIN_FOR_A_SPARE = 0.02  # the share of the loss that a spare qubit must save
_FEW_GATES = 12  # a form that promises this many more than the best so far is still routed


def compile(
    circuit: CircuitLike,
    device: DeviceLike,
    *,
    observables: Any = None,
    layout: LayoutLike | None = None,
    as_is: bool = False,
    blocks: bool = False,
    approximate: bool | float = False,
    fractional: bool = False,
    merge_symbols: bool = False,
    spare_qubits: int | None = None,
    seed: int | None = None,
    decoupling: str | bool | None = None,
    twirling: int | bool | None = None,
    before_routing: Passes[cirq.Circuit] = None,
    after_scheduling: Passes[Compiled] = None,
) -> Compiled:
    """Turns a circuit, which may measure, reset and branch on its way, into native gates.

    Symbols survive, so one result serves all their values. The unitary is kept up to a global
    phase and the move from `initial_layout` to `final_layout`.

    Args:
        circuit: Anything that `qhw.as_circuit` takes.
        device: A `Device`, a catalogue name or a file.
        observables: The Pauli observables that will be measured, one or a list. The circuit is
            then placed for them: only their qubits' readout counts, and only errors that can reach
            them. By default it is placed for what it measures or, as a QNode, returns, or else for
            all qubits.
        layout: The physical qubit on which each logical qubit starts, as a mapping or as a
            sequence in the logical qubits' sorted order. Each is a Cirq qubit or the device's id.
            By default the compiler chooses them by their calibration.
        as_is: Take a circuit that is already native on physical qubits, and change nothing.
        blocks: For circuits of X, CNOT, Toffoli and SWAP: keep each as a block of native gates,
            for the bit-sliced engine. This keeps the action on basis states but not the phases.
        approximate: Drop or simplify an interaction where its gates would do more harm than the
            change. A number scales the harm that a gate is taken to do; True is 1. The result's
            `approximations` lists the changes.
        fractional: Also use IBM's fractional gates: `rx` of any angle, and `rzz` of a fixed one.
        merge_symbols: Make a run of symbolic one-qubit gates two pulses, with angles that are
            functions of the symbols. They have no gradient where the run is a phase or a bit flip,
            and asking for one there raises an error.
        spare_qubits: How many more qubits than the circuit has it may use, for routing and for gates
            with many controls. Each makes exact noisy simulation four times as costly, so it is used
            only where it clearly pays. By default 1 or, with a layout, as many as join its qubits.
        seed: Of the search for a placement; by default 0.
        decoupling: "XX" (or True) or "XY4": echo pulses, in the gaps where they pay.
        twirling: Random Paulis around each two-qubit gate: True, or the number of an instance, from
            1. It takes a mean over instances, as `mitigation="twirl"` gives, to remove an error.
        before_routing: Your own passes, in order: functions from a `cirq.Circuit` to another.
        after_scheduling: The same from a `Compiled` to another, for the placement that was chosen.

    Raises:
        DoesNotFitError: The device cannot run the circuit.
    """
    device, source = load_device(device), given(circuit, observables)
    circuit = for_device(source.circuit, device, as_is)
    for name, value in (("spare_qubits", spare_qubits), ("seed", seed)):
        if value is not None and (not isinstance(value, Integral) or value < 0):
            raise InputError(f"{name} must be a whole number of at least 0, not {value!r}.")
    if not isinstance(approximate, Real) or not 0 <= float(approximate) < math.inf:
        raise InputError(
            f"approximate must be True, False or a factor above 0, not {approximate!r}."
        )
    rewrites = dict(approximate=approximate, fractional=fractional, merge_symbols=merge_symbols)
    rewrites = {name: value for name, value in rewrites.items() if value}
    for name in rewrites if blocks else ():
        raise InputError(f"blocks=True keeps each gate whole, so it takes no {name}.")
    before = passes_of(before_routing, "before_routing")
    after = passes_of(after_scheduling, "after_scheduling")
    if blocks and after:
        raise InputError("A pass in after_scheduling would break up the blocks. Leave one out.")
    after += suppressing_passes(decoupling, twirling, blocks)
    if as_is:
        options = dict(layout=layout, blocks=blocks or None, spare_qubits=spare_qubits, seed=seed)
        options |= dict(observables=observables, before_routing=before or None)
        options |= rewrites
        for name, option in options.items():
            if option is not None:
                raise InputError(f"as_is=True changes nothing, so it takes no {name}.")
        taken, native, qubits, ids, measurements, symbols = any_as_native(circuit, device)
        symbols = as_declared(circuit, symbols)
        compiled = Compiled(device, native, qubits, ids, ids, measurements, symbols, given=taken)
        return run_after_scheduling(compiled, after)
    width = len(circuit_qubits(circuit))
    if width > len(device.live_qubits):
        reason = f"it needs {width} qubits, and the device has {len(device.live_qubits)} that work"
        raise DoesNotFitError.because(device.name, [reason], "Use a larger device.")

    if fractional and not device.has_fractional_gates:
        raise DoesNotFitError.because(
            device.name, ["it has no fractional gates"], "Leave them out."
        )

    circuit = run_before_routing(circuit, before)
    pinned = [] if layout is None else _pinned_ids(layout, circuit_qubits(circuit), device)
    chip = chip_of(device, width, pinned, fractional)
    spare = 1 if spare_qubits is None else spare_qubits
    has_blank = spare > 0 and not pinned and width < chip.largest_part
    wide = None if blocks else partial(many_controls, wires=width, blank=has_blank)
    lowered = lower_any(circuit, wide=wide)
    if before:  # a pass may drop the operation that declares them
        lowered = replace(lowered, symbols=as_declared(source.circuit, lowered.symbols))
    asked = None if source.observables is None else Observed.of(lowered, source.observables)
    lowered, lost = deferred(lowered, frozenset().union(*asked.groups) if asked else ())
    if blocks and is_dynamic(lowered.ops):
        raise DynamicError("blocks=True takes no mid-circuit measurement, reset or condition.")
    observed = asked or Observed.of(lowered, None)
    lowered, aside = held(lowered, device)
    form = Blocks(chip) if blocks else Merging(chip, merge_symbols)
    candidates: list[Compiled] = []
    for logical, gates in rewritten(lowered, form, chip, float(approximate), seed or 0):
        if candidates and gates > _FEW_GATES + 1.05 * min(c.two_qubit_count for c in candidates):
            break
        left = spare - (len(logical.ends) - width)
        candidates += _routed(
            logical, lowered, chip, form, observed, pinned, seed or 0, left, aside, lost
        )
    return run_after_scheduling(_best(candidates, chip, observed, spare_qubits), after)


def _routed(
    logical: Logical,
    lowered: Lowered,
    chip: Chip,
    form: GateForm,
    observed: Observed,
    pinned: list[int],
    seed: int,
    spare: int,
    aside: Held,
    lost: Lost,
) -> Iterator[Compiled]:
    """In native gates, at a few good places or from the pinned one."""
    width = len(lowered.qubits)

    def finish(placement: Placement) -> Compiled:
        ids = [chip.ids[site] for site in placement.sites]
        native, blocks = form.native(moved(placement.ops, ids))
        return Compiled(
            chip.device,
            tuple(released(native, aside, chip.one_qubit_gates)),
            lowered.qubits,
            tuple(ids[slot] for slot in placement.start[:width]),
            tuple(ids[placement.end[wire]] for wire in logical.ends[:width]),
            lowered.measurements,
            lowered.symbols,
            placement.swaps,
            blocks,
            approximations=logical.approximations,
            lost=lost,
        )

    read = observed.readout_weights(logical.ends)
    placer = Placer(logical.ops, len(logical.ends), read, chip, form, seed, spare)
    if pinned:
        yield finish(placer.pinned([chip.site[id_] for id_ in pinned]))
        return
    for placement in placer.free():
        yield (compiled := finish(placement))
        if better := placer.moved_to_best(placement, observed.usage(compiled)):
            yield _moved(compiled, placement, better, chip) if chip.is_uniform else finish(better)


def _moved(compiled: Compiled, old: Placement, new: Placement, chip: Chip) -> Compiled:
    """The same native gates on other sites."""
    pairs = zip(old.sites, new.sites, strict=True)
    return compiled.relabelled(
        {chip.ids[here]: chip.ids[there] for here, there in pairs}, chip.device
    )


def _best(
    candidates: list[Compiled], chip: Chip, observed: Observed, most_spares: int | None
) -> Compiled:
    def spares(compiled: Compiled) -> int:
        return len(compiled.touched) - len(compiled.qubits)

    def badness(compiled: Compiled) -> float:
        # Calibrations drift towards the typical, so each gate also counts at a typical error.
        usage = observed.usage(compiled)
        gates = sum(count for (on, _), count in usage.gates.items() if len(on) == 2)
        expected = sum(usage.terms(chip.device).values()) + chip.typical_link_cost * gates
        return (expected + compiled.approximation_error) * (
            1 + _GAIN_FOR_A_SPARE * spares(compiled)
        )

    allowed = [found for found in candidates if most_spares is None or spares(found) <= most_spares]
    if not allowed:
        needed = min(map(spares, candidates))
        reason = (
            f"joining the layout's qubits takes {needed} more, and spare_qubits is {most_spares}"
        )
        raise DoesNotFitError.because(chip.device.name, [reason], "Change one of them.")
    return min(allowed, key=badness)


def compiled_once(
    circuit: cirq.AbstractCircuit, device: Device, blocks: bool, observables: Any = None
) -> Compiled:
    """As the models compile: kept for the next call, and without spare qubits, which slow training."""
    supports = None if observables is None else tuple(supports_of(observables))
    return _compiled_once(content_of(circuit), device, blocks, supports or None)


@lru_cache(maxsize=64)
def _compiled_once(
    content: Content,
    device: Device,
    blocks: bool,
    supports: tuple[tuple[cirq.Qid, ...], ...] | None,
) -> Compiled:
    if device.assumed:  # nobody can place a circuit by a drift that they do not know of
        return _compiled_once(content, device.assumed, blocks, supports).with_device(device)
    strings: Any = supports and [cirq.PauliString(dict.fromkeys(on, cirq.Z)) for on in supports]
    return compile(content.circuit, device, observables=strings, blocks=blocks, spare_qubits=0)


def _pinned_ids(layout: LayoutLike, qubits: tuple[cirq.Qid, ...], device: Device) -> list[int]:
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
