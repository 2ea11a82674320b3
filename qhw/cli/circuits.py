"""`qhw check` and `qhw compile`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qhw.cli.options import AsIs, Decoupling, Params, Route, Twirling, params_of
from qhw.cli.printing import Json, out, print_json, print_table
from qhw.core.errors import InputError, unknown
from qhw.core.files import require_other_file, write_atomically

if TYPE_CHECKING:
    from qhw.adapters.interface import Model
    from qhw.compiler import Check
    from qhw.hardware import Bill

_SUBJECT = "An OpenQASM or Cirq JSON file, or a model: gan, qsvm or fusion."
_Approximate = Annotated[
    bool, typer.Option("--approximate", help="Drop interactions that are not worth their gates.")
]
_Fractional = Annotated[bool, typer.Option("--fractional", help="Also use IBM's rx and rzz.")]


def check(
    subject: Annotated[str, typer.Argument(metavar="CIRCUIT_OR_MODEL", help=_SUBJECT)],
    device: Annotated[
        list[str] | None, typer.Option(help="A name or file; may be repeated. By default, all.")
    ] = None,
    as_is: AsIs = False,
    approximate: _Approximate = False,
    fractional: _Fractional = False,
    qubits: Annotated[int | None, typer.Option(help="Of the gan or the qsvm.")] = None,
    layers: Annotated[int | None, typer.Option(help="Of the gan.")] = None,
    repetitions: Annotated[int | None, typer.Option(help="Of the qsvm's feature map.")] = None,
    rule: Annotated[str | None, typer.Option(help="Of the fusion: select or paper.")] = None,
    shots: Annotated[
        int | None, typer.Option(min=1, help="For the bill; by default the model's, or 1,000.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Rank devices for a circuit or a model.

    Exits with 0 if it fits every device named (with none named, any device), 1 if not, and 2 for
    bad input.
    """
    import qhw
    from qhw.compiler import ranked

    given = {"qubits": qubits, "layers": layers, "repetitions": repetitions, "rule": rule}
    model = _model(subject, {key: value for key, value in given.items() if value is not None})
    if model is None:
        options = dict(as_is=as_is, approximate=approximate, fractional=fractional)
        checks = qhw.rank_devices(qhw.read_circuit(subject), device or None, **options)
    elif approximate or fractional:
        option = "--approximate" if approximate else "--fractional"
        raise InputError(f"{option} is for a circuit file. A model is compiled as it runs.")
    elif as_is:
        raise InputError("--as-is checks a circuit file. A model is always compiled.")
    else:
        checks = ranked(model.compiled, device or None)
    bills = [
        found.compiled
        and (
            model.bill(found.compiled.device, shots or model.shots[0])
            if model
            else qhw.bill(found.compiled, shots or 1000)
        )
        for found in checks
    ]
    if as_json:
        print_json(
            [
                c.as_dict() | {"bill": bill and asdict(bill)}
                for c, bill in zip(checks, bills, strict=True)
            ]
        )
    else:
        _print_checks(checks, [bill for bill in bills if bill])
    raise typer.Exit(0 if (all if device else any)(checks) else 1)


def compile(
    file: Annotated[Path, typer.Argument(metavar="CIRCUIT", help="An OpenQASM or Cirq JSON file.")],
    device: Annotated[str, typer.Option(help="A catalogue name or a file.")],
    output: Annotated[
        Path,
        typer.Option("--out", "-o", help="Ends in .qasm, or in .json for Cirq, Google or IonQ."),
    ],
    layout: Annotated[
        str | None,
        typer.Option(help="The physical qubit of each logical one, as in 3,4,5 or 4_5,4_6."),
    ] = None,
    as_is: AsIs = False,
    approximate: _Approximate = False,
    fractional: _Fractional = False,
    decoupling: Decoupling = None,
    twirling: Twirling = None,
    route: Route = None,
    param: Params = None,
    qasm_version: Annotated[int | None, typer.Option(min=2, max=3, help="By default 3.")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Of the search for a placement; by default 0.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a circuit in a device's native gates, on its physical qubits.

    With --route, the file is one that the vendor runs unchanged.
    """
    import qhw
    from qhw.compiler import Check, served_route
    from qhw.formats import read_circuit_file
    from qhw.formats.routes import ROUTES

    source = read_circuit_file(file)
    require_other_file(output, file, device, *source.includes)
    kind = output.suffix.lower()
    if kind not in (".qasm", ".json"):
        raise InputError(f"{output} must end in .qasm or .json.")
    if kind == ".json" and qasm_version is not None:
        raise InputError(f"--qasm-version is for a .qasm file, and {output} is Cirq's JSON.")
    if route is not None and qasm_version is not None:
        raise InputError("--route decides the format, so leave out --qasm-version.")
    if route is None and param:
        raise InputError("--param binds the symbols of a vendor's file. Give --route too.")
    params = params_of(param, source.circuit) or None
    for name, value in (("--layout", layout), ("--seed", seed)):
        if as_is and value is not None:
            raise InputError(f"--as-is changes nothing, so it takes no {name}.")
    chip, places = qhw.load_device(device), None
    if route is not None and kind != (suffix := ROUTES[served_route(chip, route)].suffix):
        raise InputError(f"{output} must end in {suffix} for --route {route}.")
    if layout is not None:
        ids = {chip.label(id_): id_ for id_ in chip.qubit}
        labels = layout.replace(",", " ").split()
        if wrong := [label for label in labels if label not in ids]:
            raise InputError(
                f"{chip.name} has no qubit {wrong[0]}; its qubits are named like {min(ids)}."
            )
        places = [ids[label] for label in labels]
    compiled = qhw.compile(
        source.circuit,
        chip,
        layout=places,
        as_is=as_is,
        approximate=approximate,
        fractional=fractional,
        seed=seed,
        decoupling=decoupling,
        twirling=twirling,
    )
    if route is not None:
        text = compiled.export(route, params)
    else:
        text = compiled.to_json() if kind == ".json" else compiled.to_qasm(qasm_version or 3)
    write_atomically(output, text)
    if as_json:
        print_json(Check.of(compiled).as_dict())
    else:
        _print_checks([Check.of(compiled)], [qhw.bill(compiled)])
        if approximate:
            out.print(
                f"Approximated {len(compiled.approximations):,} interactions, which saves "
                f"{sum(change.gates_saved for change in compiled.approximations):,} two-qubit gates "
                f"and costs about {compiled.approximation_error:.2g} of the fidelity."
            )
        out.print(f"Wrote {output}", soft_wrap=True)


def _model(subject: str, sizes: dict[str, Any]) -> "Model | None":
    """None if the subject is a file."""
    path = Path(subject)
    if path.is_file() or path.suffix or len(path.parts) > 1:
        if sizes:
            raise InputError(f"--{next(iter(sizes))} sizes a model, and {subject} is a file.")
        return None

    from qhw.adapters.registry import ADAPTERS

    named = {name: adapter for name, adapter in ADAPTERS.items() if adapter.SIZES}
    for name, adapter in named.items():
        if subject.lower() in (name, adapter.PAPER_NAME):
            return adapter.sized(sizes)
    raise unknown("model or file", subject, named)


def _print_checks(checks: list["Check"], bills: list["Bill"]) -> None:
    from qhw.compiler import Ranking
    from qhw.hardware import rough_time

    fitting = list(filter(None, checks))
    if fitting:
        rows = (
            [*c.row(), rough_time(bill.seconds), bill.money]
            for c, bill in zip(fitting, bills, strict=True)
        )
        print_table([*Ranking.HEADINGS, "chip time", "price"], rows)
        out.print(f"\nChip time and price are for {bills[0].amount}.")
        out.print(
            *dict.fromkeys(note for bill in bills for note in bill.assumptions), "\n", style="dim"
        )
    for found in fitting:
        counts = ", ".join(f"{count} {name}" for name, count in found.gate_counts.items())
        out.print(
            f"{found.device}: qubits {' '.join(found.qubits)}; {counts or 'no gates'}", style="dim"
        )
    for found in checks[len(fitting) :]:
        shown = found.reasons if len(checks) == 1 else found.first_reasons()
        out.print("\n  ".join([f"{found.device} does not fit:", *shown]), soft_wrap=True)
