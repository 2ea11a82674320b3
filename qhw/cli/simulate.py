"""`qhw simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qhw.cli.options import AsIs, Mitigation, NoiseScale, Params, params_of
from qhw.cli.printing import Json, out, print_json, print_table
from qhw.core.errors import InputError

if TYPE_CHECKING:
    from qhw import Estimate
    from qhw.simulate import ErrorBudget

_LARGEST_TERMS = 12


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
    seed: Annotated[int | None, typer.Option(min=0)] = None,
    as_json: Json = False,
) -> None:
    """Print a circuit's probabilities, ideal and on a device. The first measured bit is leftmost."""
    import qhw

    circuit, params = qhw.read_circuit(file), params_of(param)
    noise, budget = qhw.Noise(noise_scale, without or ()), budget or budget_map is not None
    if device is None and (budget or mitigation or as_is or noise != qhw.Noise()):
        raise InputError("Noise, mitigation and the error budget need a device. Give --device.")
    options: dict[str, Any] = {"shots": shots, "engine": engine, "seed": seed}
    found = None
    if device is None:
        columns = {"ideal": qhw.probabilities(circuit, params, **options)}
    else:
        compiled = qhw.compile(circuit, device, as_is=as_is)
        noisy = qhw.probabilities(compiled, params, noise=noise, mitigation=mitigation, **options)
        columns = {"ideal": qhw.probabilities(circuit, params), "noisy": noisy.raw or noisy}
        columns |= {"mitigated": noisy} if noisy.raw else {}
        found = qhw.error_budget(compiled, params=params, noise=noise) if budget else None
    if found and budget_map:
        from qhw.device.chart import save_figure

        save_figure(found.draw(), budget_map)
    result = _described(columns, top) | ({"budget": _described_budget(found)} if found else {})
    if as_json:
        print_json(result)
    else:
        _print(result)


def _described(columns: dict[str, "Estimate"], top: int) -> dict[str, Any]:
    import numpy as np

    ideal = columns["ideal"].value
    likelihood = np.max([estimate.value for estimate in columns.values()], axis=0).round(7)
    shown = [at for at in np.argsort(-likelihood, kind="stable")[:top] if likelihood[at]]
    width = len(ideal).bit_length() - 1
    return {
        name: {
            "engine": estimate.engine,
            "probabilities": {f"{at:0{width}b}": float(estimate.value[at]) for at in shown},
            "stderr": {f"{at:0{width}b}": float(estimate.stderr[at]) for at in shown},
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
    budget = result.pop("budget", None)

    def cell(column: dict[str, Any], bits: str) -> str:
        error = column["stderr"][bits]
        return f"{column['probabilities'][bits]:.4f}" + (f" ± {error:.4f}" if error else "")

    rows = [[b, *(cell(c, b) for c in result.values())] for b in result["ideal"]["probabilities"]]
    if any(abs(column["not_shown"]) >= 5e-5 for column in result.values()):
        rows.append(["others", *(f"{column['not_shown']:.4f}" for column in result.values())])
    print_table(["bits", *result], rows)
    out.print()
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
