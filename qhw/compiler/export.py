"""A compiled circuit on its way to a vendor: which route can take it, and its text there."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from qhw.circuit.angles import Params, bind
from qhw.circuit.ops import Record, Reset, Wait
from qhw.compiler.timing import calibration
from qhw.core.errors import DoesNotFitError, InputError, RouteWarning, UnusedWarning, unknown
from qhw.device import Device
from qhw.formats.routes import ROUTES, Native, routes_for, with_values

Compiled = Any  # whose module imports this one


def exported(compiled: Compiled, route: str | None, params: Params | None) -> str:
    if params is not None:
        compiled = _bound(compiled, params)
    name = route_for([compiled], route)
    if compiled.symbols and not ROUTES[name].has_symbols:
        raise InputError(
            f"The route {name!r} has no symbols, such as {compiled.symbols[0]}. Give their values "
            "in params=, or with --param."
        )
    return ROUTES[name].text(ROUTES[name].rewritten(native_for(compiled, name)))


def served_route(device: Device, route: object) -> str:
    """Its name, from any letter case, if it leads to the device."""
    name = str(route).lower()
    if name not in ROUTES:
        raise unknown("route", route, ROUTES)
    if name not in routes_for(device):
        raise InputError(f"The route {name!r} does not lead to {device.name}. {_choices(device)}")
    return name


def route_for(circuits: list[Compiled], route: str | None) -> str:
    """The route if it can take these circuits for one device; without one, the first that can."""
    device = circuits[0].device
    wanted = routes_for(device) if route is None else [served_route(device, route)]
    if not wanted:
        raise InputError(f"No route leads to {device.name}. {_choices(device)}")
    natives = [_untimed(circuit) for circuit in circuits]
    obstacles = {
        name: [reason for native in natives for reason in ROUTES[name].obstacles(native)]
        for name in routes_for(device)
    }
    clear = [name for name, reasons in obstacles.items() if not reasons]
    for name in wanted:
        if name in clear:
            return name
    fix = f"Take the route {clear[0]!r}." if clear else "Change the circuit, or the device."
    raise DoesNotFitError.because(f"the route {wanted[0]!r}", obstacles[wanted[0]], fix)


def native_for(compiled: Compiled, route: str) -> Native:
    """With the times at which the vendor will run its gates."""
    device = compiled.device
    theirs: Any = ROUTES[route].scheduling(device)
    if theirs not in (None, device.scheduling):
        predicted = compiled.schedule.idle_ns
        compiled = replace(compiled, device=replace(device, scheduling=theirs))
        if compiled.schedule.idle_ns != predicted:
            warnings.warn(
                f"Predictions for {device.name} use the scheduling {device.scheduling!r}, but the "
                f'route {route!r} can only run {theirs!r}. Set "scheduling": "{theirs}" in the device.',
                RouteWarning,
                stacklevel=4,
            )
    timing = compiled.schedule
    spans = [
        (timing.duration_ns - left, length_ns(op, device))
        for op, left in zip(compiled.ops, timing.before_end_ns, strict=True)
    ]
    return _untimed(compiled)._replace(spans_ns=spans, duration_ns=timing.duration_ns)


def length_ns(op: Any, device: Device) -> float:
    if isinstance(op, Wait):
        return op.duration_ns
    if isinstance(op, Record | Reset):
        return device.readout_ns if isinstance(op, Record) else device.reset_ns or 0.0
    record = calibration(op, device)
    return record.duration_ns if record else 0.0


def _untimed(compiled: Compiled) -> Native:
    fields = {name: getattr(compiled, name) for name in Native._fields if not name.endswith("_ns")}
    return Native(**fields, spans_ns=(), duration_ns=0.0)


def _choices(device: Device) -> str:
    if names := routes_for(device):
        return f"Take {' or '.join(map(repr, names))}."
    return "No vendor has a chip with its gates and qubits; to_qasm() and to_json() write them."


def _bound(compiled: Compiled, params: Params) -> Compiled:
    values, _ = bind(compiled.symbols, params)
    if len(values) > 1:
        raise InputError(
            f"One file takes one value for each symbol, not {len(values):,}. "
            "qhw.hardware.export_request writes a job of many rows."
        )
    named = map(str, params) if isinstance(params, Mapping) else ()
    if extra := sorted(set(named) - set(compiled.symbols)):
        warnings.warn(f"The circuit has no symbol {extra[0]}.", UnusedWarning, stacklevel=4)
    ops = with_values(compiled.ops, compiled.symbols, values[0])
    return replace(compiled, ops=tuple(ops), symbols=(), given=None)
