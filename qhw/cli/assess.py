"""`qhw assess` and `qhw advise`."""

import textwrap
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from qhw.cli.options import Mitigation, Params, params_of
from qhw.cli.printing import Json, out, print_json
from qhw.cli.upfront import refuse_given
from qhw.core.errors import InputError
from qhw.core.files import read_text
from qhw.core.records import refusing_malformed

Judged = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="A circuit in OpenQASM or Cirq JSON, a saved classifier or Keras model, or a GAN.",
    ),
]
Observables = Annotated[
    list[str] | None,
    typer.Option("--observable", help='Such as "Z0 Z1 + 0.5 X2"; may be repeated, for a mean.'),
]
Hamiltonian = Annotated[Path | None, typer.Option(help="A text file with such a sum.")]
Expect = Annotated[
    list[str] | None,
    typer.Option(metavar="BITS", help="Judge by the chance of this result; may be repeated."),
]
Data = Annotated[str | None, typer.Option(help="A model's test table, or a GAN's real images.")]
Label = Annotated[str | None, typer.Option(help="That table's column of labels.")]
Shots = Annotated[int, typer.Option(help="For each row and each set of bases.")]
Within = Annotated[float | None, typer.Option(help="An absolute tolerance, in place of --margin.")]
Margin = Annotated[float | None, typer.Option(help="The share that may be lost; by default 0.1.")]
AnySeed = Annotated[int, typer.Option(min=0)]

_WIDEST = 100
_FOR_CIRCUITS = ("observable", "hamiltonian", "expect", "param")


def assess(
    context: typer.Context,
    file: Judged,
    device: Annotated[
        list[str] | None, typer.Option(help="May be repeated; by default the whole catalogue.")
    ] = None,
    observable: Observables = None,
    hamiltonian: Hamiltonian = None,
    expect: Expect = None,
    param: Params = None,
    data: Data = None,
    label: Label = None,
    shots: Shots = 1000,
    within: Within = None,
    margin: Margin = None,
    mitigation: Mitigation = None,
    seed: AnySeed = 0,
    as_json: Json = False,
) -> None:
    """Say whether a circuit or a model survives on each device, and what costs it most.

    A circuit is judged by its classical fidelity, unless an option says what to measure.
    """
    import qhw

    options: dict[str, Any] = {"shots": shots, "within": within, "margin": margin, "seed": seed}
    devices = [qhw.load_device(name) for name in device or qhw.device_names()]
    verdicts = qhw.assess(
        devices=devices, mitigation=mitigation, **_judged(context, file), **options
    )
    if as_json:
        print_json([verdict.as_dict() for verdict in verdicts])
    else:
        _print(str(verdicts))


def advise(
    context: typer.Context,
    file: Judged,
    device: Annotated[str, typer.Option(help="A catalogue name or a file.")],
    observable: Observables = None,
    hamiltonian: Hamiltonian = None,
    expect: Expect = None,
    param: Params = None,
    data: Data = None,
    label: Label = None,
    shots: Shots = 1000,
    within: Within = None,
    margin: Margin = None,
    mitigation: Annotated[str | None, typer.Option(help="The one in use now, if any.")] = None,
    other: Annotated[
        list[str] | None,
        typer.Option(help="A device to move to, or none; may be repeated. By default, any."),
    ] = None,
    drift: Annotated[float, typer.Option(help="Of the chip from its calibration.")] = 0.3,
    effort: Annotated[float, typer.Option(help="Multiplies the work of the search.")] = 1.0,
    seed: AnySeed = 0,
    as_json: Json = False,
) -> None:
    """Search for what to change so that a circuit or a model survives on a device."""
    import qhw

    options: dict[str, Any] = {"shots": shots, "within": within, "margin": margin, "seed": seed}
    options |= {"mitigation": mitigation, "drift": drift, "effort": effort}
    others = [] if other == ["none"] else other or None
    advice = qhw.advise(device=device, others=others, **_judged(context, file), **options)
    if as_json:
        print_json(advice.as_dict())
    else:
        _print(str(advice))


def _print(text: str) -> None:
    """Sentences are wrapped. An indented line is code, which stays whole so that it can be copied."""
    for line in text.splitlines():
        wrapped = textwrap.fill(line, min(out.width, _WIDEST), break_on_hyphens=False)
        out.print(line if line.startswith(" ") else wrapped, soft_wrap=True)


def _judged(context: typer.Context, file: Path) -> dict[str, Any]:
    """The arguments that say what is judged."""
    given = context.params
    if not (file.is_dir() or file.suffix.lower() in (".npz", ".keras")):
        refuse_given(context, "data", "label", why="is for a saved model, not for a circuit")
        return {"circuit": _circuit(file, *(given[name] for name in _FOR_CIRCUITS))}
    refuse_given(context, *_FOR_CIRCUITS, why="is for a circuit, not for a saved model")
    from qhw import gan, qsvm

    model = _model(file)
    if given["data"] is None:
        raise InputError("A model is judged on data that it was not trained on. Give --data.")
    if isinstance(model, gan.QCGAN):
        refuse_given(context, "label", why="is for a table, and a GAN takes images")
        return {"circuit": model, "data": gan.images_to_judge_by(given["data"], model.image_shape_)}
    if given["label"] is None:
        raise InputError("Name the table's column of labels with --label.")
    if isinstance(model, qsvm.QuantumClassifier):
        X, y = qsvm.read_for(model, given["data"], given["label"])
        assert y is not None
        rows = X.loc[y.index] if hasattr(model, "feature_names_in_") else X.loc[y.index].to_numpy()
        return {"circuit": model, "data": (rows, qsvm.spelled_as(y, model.classes_).tolist())}
    X, y = qsvm.read_table(given["data"], given["label"])
    assert y is not None
    for name, column in X.items():
        if column.dtype == "category" or column.hasnans:
            raise InputError(
                f"{given['data']}: the column {name!r} has words or gaps, and a Keras model takes "
                "only numbers. Prepare it as you did for training."
            )
    with refusing_malformed(f"{given['data']}: a Keras model's labels must be numbers"):
        return {"circuit": model, "data": (X.to_numpy(), y.to_numpy(float))}


def _model(file: Path) -> Any:
    from qhw import gan, qsvm

    if file.suffix.lower() == ".keras":
        from qhw.training.layer import keras  # this also registers the layer

        with refusing_malformed(f"{file} is not a Keras model"):
            return keras.saving.load_model(file, compile=False)
    if not file.is_dir():
        with suppress(InputError):
            return gan.QCGAN.load(file)
        return qsvm.load_classifier(file)
    return gan.QCGAN.load(gan.model_files(file)[0])


def _circuit(
    file: Path, sums: list[str], hamiltonian: str | None, expected: list[str], settings: list[str]
) -> Any:
    from qhw.cli.simulate import _placed
    from qhw.formats import parse_pauli_sum, read_circuit_file
    from qhw.noise import measured_qubits, runnable
    from qhw.verdicts import CircuitSubject, Goal

    if sum(map(bool, (sums, hamiltonian, expected))) > 1:
        raise InputError("Give only one of --observable, --hamiltonian and --expect.")
    source = read_circuit_file(file)
    form, score = runnable(source.circuit), None
    observables: Any = None
    if sums or hamiltonian:
        texts = [(read_text(hamiltonian), hamiltonian)] if hamiltonian else []
        texts += [(text, "--observable") for text in sums or ()]
        parsed = [parse_pauli_sum(text, form.qubits, origin) for text, origin in texts]
        observables = parsed if len(parsed) > 1 else parsed[0]
    if expected:
        width = len(measured_qubits(form))
        for bits in (bits for bits in expected if len(bits) != width or bits.strip("01")):
            raise InputError(f"--expect takes {width} bits, in qhw simulate's order, not {bits!r}.")
        outcomes = sorted({int(bits, 2) for bits in expected})

        def score(probabilities: Any) -> Any:
            return probabilities[outcomes].sum()

    params, placed = params_of(settings, source.circuit), partial(_placed, source, as_is=False)
    subject = CircuitSubject(source.circuit, observables, params, score, placed)
    if expected:
        subject.goals = {"chance of the expected result": Goal(both_sides=True)}
    return subject
