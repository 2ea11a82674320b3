"""`qhw simulate`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from qhw.cli.options import AsIs, Decoupling, Mitigation, NoiseScale, Params, Twirling, params_of
from qhw.cli.printing import Json, out, print_json, print_table
from qhw.core.errors import DoesNotFitError, InputError
from qhw.core.files import require_other_file

if TYPE_CHECKING:
    from qhw import Compiled, Device, Estimate
    from qhw.formats import CircuitFile
    from qhw.simulate import ErrorBudget

_LARGEST_TERMS = 12
_EXACT_ENGINES = ("transfer", "state-vector", "density-matrix")


def simulate(
    file: Annotated[Path, typer.Argument(metavar="CIRCUIT", help="An OpenQASM or Cirq JSON file.")],
    device: Annotated[str | None, typer.Option(help="Also run under this device's noise.")] = None,
    param: Params = None,
    shots: Annotated[int | None, typer.Option(help="By default, probabilities are exact.")] = None,
    noise_scale: NoiseScale = 1.0,
    without: Annotated[
        list[str] | None,
        typer.Option(help="Leave out one_qubit, two_qubit, idle, readout or coherent."),
    ] = None,
    mitigation: Mitigation = None,
    decoupling: Decoupling = None,
    twirling: Twirling = None,
    budget: Annotated[
        bool, typer.Option("--budget", help="Say where the error comes from.")
    ] = False,
    budget_map: Annotated[
        Path | None, typer.Option("--map", help="Draw that on the chip, as .png, .svg or .pdf.")
    ] = None,
    as_is: AsIs = False,
    engine: Annotated[str | None, typer.Option(help="By default, the fastest exact one.")] = None,
    top: Annotated[
        int, typer.Option(min=1, help="How many of the likeliest results to show.")
    ] = 16,
    seed: Annotated[int | None, typer.Option(min=0, help="Of the shots or trajectories.")] = None,
    as_json: Json = False,
) -> None:
    """Print a circuit's probabilities, ideal and on a device, and which qubit each bit is.

    A circuit that is native on the device runs where it stands. Any other is compiled.
    """
    import qhw
    from qhw.cli.wide_shots import frequencies, is_too_wide
    from qhw.compiler import run_after_scheduling, suppressing_passes
    from qhw.formats import read_circuit_file

    source = read_circuit_file(file)
    require_other_file(budget_map, file, device, *source.includes)
    if budget_map and budget_map.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--map {budget_map} must end in .png, .svg or .pdf.")
    circuit, params = source.circuit, params_of(param, source.circuit)
    options: dict[str, Any] = {"shots": shots, "engine": engine, "seed": seed}
    found, compiled, seen = None, None, None
    if device is None:
        for_a_device = {
            "--noise-scale": noise_scale != 1,
            "--without": without,
            "--mitigation": mitigation is not None,
            "--decoupling": decoupling is not None,
            "--twirling": twirling,
            "--budget": budget,
            "--map": budget_map,
            "--as-is": as_is,
        }
        for name in (name for name, given in for_a_device.items() if given):
            raise InputError(f"Options such as {name} need a device. Give --device.")
        if shots and is_too_wide(circuit):
            columns, seen = frequencies(circuit, None, params, **options)
        else:
            columns = {"ideal": qhw.probabilities(circuit, params, **options)}
    else:
        noise = qhw.Noise(noise_scale, without or ())
        compiled = _placed(source, qhw.load_device(device), as_is)
        circuit = circuit if compiled.given is None else compiled.circuit
        compiled = run_after_scheduling(compiled, suppressing_passes(decoupling, twirling))
        if shots and is_too_wide(circuit):
            if mitigation not in (None, "none") or budget or budget_map:
                raise InputError(
                    "--mitigation, --budget and --map need all probabilities, and this circuit is "
                    "too wide for them. Leave them out, or measure fewer qubits."
                )
            columns, seen = frequencies(circuit, (compiled, noise), params, **options)
        else:
            options |= {"noise": noise, "mitigation": mitigation}
            noisy = qhw.probabilities(compiled, params, **options)
            columns = {"ideal": qhw.probabilities(circuit, params), "noisy": noisy.raw or noisy}
            columns |= {"mitigated": noisy} if noisy.raw else {}
        if budget or budget_map:
            found = qhw.error_budget(compiled, params=params, noise=noise)
    # An exact engine's error is that of its fixed average over the qubits' jitter.
    sampled = (c for c in columns.values() if not c.engine.endswith(_EXACT_ENGINES))
    is_random = any("traject" in c.engine or c.stderr.any() for c in sampled)
    if seed is not None and shots is None and not is_random:
        raise InputError("--seed has nothing to seed: the result is exact. Give --shots too.")
    if found and budget_map:
        from qhw.device.chart import save_figure

        save_figure(found.draw(), budget_map)
    result = _described(columns, top, seen) | {"qubits": _bit_names(circuit)}
    result |= {"placement": _described_placement(compiled)} if compiled else {}
    result |= {"budget": _described_budget(found)} if found else {}
    if as_json:
        print_json(result)
    else:
        _print(result)


def _placed(source: "CircuitFile", device: "Device", as_is: bool) -> "Compiled":
    """Unchanged if it is native; failing that, on the physical qubits that it names, if any."""
    import qhw

    circuit = source.circuit
    if as_is:
        return qhw.compile(circuit, device, as_is=True)
    with suppress(DoesNotFitError):
        return qhw.compile(circuit, device, as_is=True)
    if source.physical:
        with suppress(DoesNotFitError):
            ids = [cast(Any, qubit).x for qubit in sorted(circuit.all_qubits())]
            return qhw.compile(circuit, device, layout=ids)
    return qhw.compile(circuit, device)


def _bit_names(circuit: Any) -> list[str]:
    """The circuit's qubit behind each bit, from the left."""
    from qhw.noise import program_of

    program = program_of(circuit)
    return [str(program.wires[wire]) for wire in program.measured]


def _described_placement(compiled: "Compiled") -> dict[str, Any]:
    label = compiled.device.label
    return {
        "device": compiled.device.name,
        "compiled": compiled.given is None,
        "qubits": [label(qubit) for qubit in compiled.touched],
        "read_on": [label(qubit) for qubit in compiled.measured],
    }


def _described(columns: dict[str, "Estimate"], top: int, seen: list[str] | None) -> dict[str, Any]:
    """The values are those of the bit strings `seen` or, if that is None, of all."""
    import numpy as np

    ideal = columns["ideal"].value
    likelihood = np.max([estimate.value for estimate in columns.values()], axis=0).round(7)
    shown = [at for at in np.argsort(-likelihood, kind="stable")[:top] if likelihood[at]]
    width = len(ideal).bit_length() - 1
    labels = {at: seen[at] if seen else f"{at:0{width}b}" for at in shown}
    return {
        name: {
            "engine": estimate.engine,
            "probabilities": {labels[at]: float(estimate.value[at]) for at in shown},
            "stderr": {labels[at]: float(estimate.stderr[at]) for at in shown},
            "not_shown": float(estimate.value.sum() - estimate.value[shown].sum()),
            "distance_from_ideal": float(np.abs(estimate.value - ideal).sum() / 2),
            "unphysical": estimate.unphysical,
        }
        for name, estimate in columns.items()
    }


def _described_budget(budget: "ErrorBudget") -> dict[str, Any]:
    label = budget.device.label
    return {
        "quantity": budget.quantity,
        "deviation": budget.deviation,
        "remainder": budget.remainder,
        "by_source": budget.by_source,
        "by_qubit": {label(qubit): value for qubit, value in budget.by_qubit.items()},
        "by_coupler": {"-".join(map(label, pair)): v for pair, v in budget.by_coupler.items()},
    }


def _print(result: dict[str, Any]) -> None:
    budget, placement = result.pop("budget", None), result.pop("placement", None)
    qubits = result.pop("qubits")

    def cell(column: dict[str, Any], bits: str) -> str:
        error = column["stderr"][bits]
        return f"{column['probabilities'][bits]:.4f}" + (f" ± {error:.4f}" if error else "")

    rows = [[b, *(cell(c, b) for c in result.values())] for b in result["ideal"]["probabilities"]]
    if any(abs(column["not_shown"]) >= 5e-5 for column in result.values()):
        rows.append(["others", *(f"{column['not_shown']:.4f}" for column in result.values())])
    print_table(["bits", *result], rows)
    out.print(f"\nBits, from the left: {' '.join(qubits)}")
    if placement:
        how = "Compiled for" if placement["compiled"] else "Native, so run unchanged on"
        out.print(
            f"{how} {placement['device']}: qubits {' '.join(placement['qubits'])}; the bits are "
            f"read on {' '.join(placement['read_on'])}"
        )
    for name, column in result.items():
        distance = f", total variation distance {column['distance_from_ideal']:.4f}" * (
            name != "ideal"
        )
        flag = ". Unphysical: some values are outside 0 to 1" * column["unphysical"]
        out.print(f"{name}: {column['engine']}{distance}{flag}")
    if budget is None:
        return
    places = {f"qubit {q}": value for q, value in budget["by_qubit"].items()}
    places |= {f"coupler {pair}": value for pair, value in budget["by_coupler"].items()}
    largest = dict(sorted(places.items(), key=lambda place: -place[1])[:_LARGEST_TERMS])
    out.print(f"\nError budget of the exact {budget['quantity']}, {budget['deviation']:.4f}\n")
    for heading, terms in (
        ("source", budget["by_source"] | {"remainder": budget["remainder"]}),
        ("place", largest),
    ):
        shares = (
            (name, f"{v:.4f}", f"{v / (budget['deviation'] or 1):.0%}") for name, v in terms.items()
        )
        print_table([heading, "deviation", "share"], shares)
        out.print()
