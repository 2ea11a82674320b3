"""`qhw qsvm`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from qhw.cli.options import Export, Mitigation, NoiseScale, Seed, noise_of
from qhw.cli.printing import Json, errors, out, print_json, print_table, progress_display
from qhw.cli.upfront import refuse_given, require_outputs, was_given
from qhw.core.errors import InputError, unknown


def qsvm(
    context: typer.Context,
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file.")],
    label: Annotated[str | None, typer.Option(help="The column of classes.")] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A column to leave out, such as an ID.")
    ] = None,
    classifier: Annotated[str, typer.Option(help="kernel, variational or density.")] = "kernel",
    device: Annotated[str, typer.Option(help="A catalogue name or a file.")] = "ibm-kingston",
    shots: int = 1000,
    qubits: Annotated[
        int | None, typer.Option(help="By default 4, or for density 2 and 2 more.")
    ] = None,
    noise_scale: NoiseScale = 1.0,
    mitigation: Mitigation = None,
    folds: Annotated[int | None, typer.Option(min=2, help="By default 5.")] = None,
    save: Annotated[
        Path | None, typer.Option(help="Fit the noisy model on all rows, and save it.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw its kernel and boundary, as .png, .svg or .pdf.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            help="Predict with this saved model, on its own device and shots unless others are given."
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--out", "-o", help="Write the predictions as CSV.")
    ] = None,
    export: Export = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Cross-validate a quantum classifier, ideal and noisy, beside an RBF SVM. Or predict with one."""
    from sklearn.base import clone

    from qhw import qsvm
    from qhw.adapters.qsvm import baselines

    outputs = {"--save": save, "--plot": plot, "--out": output}
    require_outputs(outputs, export, [table, model, device])
    if model is not None:
        for_training = ("classifier", "qubits", "folds", "save", "plot")
        refuse_given(context, *for_training, why="is for training, and --model only predicts")
        fitted = _as_asked(qsvm.load_classifier(model), context)
        _predict(fitted, table, label, ignore or [], output, export, as_json)
        return
    refuse_given(context, "output", "export", why="is for predictions. Give --model too")
    if label is None:
        raise InputError("Give --label COLUMN to train, or --model to predict.")
    if plot is not None and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {plot} must end in .png, .svg or .pdf.")
    if classifier not in qsvm.CLASSIFIERS:
        raise unknown("classifier", classifier, qsvm.CLASSIFIERS)
    X, y = qsvm.read_table(table, label, ignore=ignore or ())
    if plot is not None and classifier != "kernel" and X.shape[1] != 2:
        raise InputError("--plot draws only the kernel classifier, or one on two features.")
    most = qsvm.CLASSIFIERS[classifier].qubits_filled_by(X.shape[1])
    if qubits is not None and qubits > most:
        raise InputError(f"--qubits is {qubits}, but {X.shape[1]} features fill only {most}.")
    ideal = qsvm.CLASSIFIERS[classifier](seed=seed, **{} if qubits is None else {"qubits": qubits})
    noisy = clone(ideal).set_params(
        device=device, shots=shots, noise=noise_of(noise_scale), mitigation=mitigation
    )
    components, (same, whole) = ideal.components(X.shape[1]), baselines(ideal, X.shape[1])
    rivals = {"noisy": noisy, "ideal": ideal, "classical": same, "classical_all_features": whole}
    with progress_display() as progress:
        scores = qsvm.fold_scores(rivals, X, y, folds, seed, lambda *done: progress("folds", *done))
    titles = {"ideal": "ideal", "noisy": f"noisy: {Path(device).name}, {shots:,} shots"}
    titles |= {"classical": f"classical: RBF SVM, the same {components} components"}
    titles |= {"classical_all_features": f"classical: RBF SVM, all {X.shape[1]} features"}
    _print_scores({name: scores[name] for name in titles}, titles, len(X), as_json)
    if save or plot:
        noisy.fit(X, y)
    if save:
        noisy.save(save)
    if plot:
        from qhw.device.chart import save_figure

        save_figure(qsvm.draw_classifier(noisy, X, y), plot)


def _print_scores(scores: dict[str, Any], titles: dict[str, str], rows: int, as_json: bool) -> None:
    found: dict[str, dict[str, Any]] = {name: {} for name in scores}
    for name, entry in found.items():
        for kind in ("", "balanced_"):
            values = scores[name][f"{kind}accuracy"]
            entry[f"{kind}accuracy"], entry[f"{kind}spread"] = values.mean(), values.std(ddof=1)
            entry[f"{kind}folds"] = values.tolist()
    if as_json:
        print_json(found)
        return
    print_table(
        ["run", "accuracy", "balanced accuracy"],
        (
            [titles[name], *(f"{v.mean():.3f} ± {v.std(ddof=1):.3f}" for v in metrics.values())]
            for name, metrics in scores.items()
        ),
    )
    folds = len(found["ideal"]["folds"])
    out.print(f"{rows:,} rows. ± is the standard deviation over {folds} folds.", style="dim")


def _as_asked(model: Any, context: typer.Context) -> Any:
    """The saved model, with each setting that the command line gives in place of its own."""
    from qhw.noise import noise_or_default

    names = ("device", "shots", "mitigation", "seed", "noise_scale")
    changes = {name: context.params[name] for name in names if was_given(context, name)}
    if changes.get("device", model.device) is None:
        why = "needs a chip, and that model was saved with none. Give --device too"
        refuse_given(context, "noise_scale", "mitigation", "export", why=why)
    if changes.get("shots", model.shots) is None:
        why = "needs shots, and that model was saved with none. Give --shots too"
        refuse_given(context, "seed", "export", why=why)
    if "noise_scale" in changes:
        changes["noise"] = replace(noise_or_default(model.noise), scale=changes.pop("noise_scale"))
    return model.with_settings(**changes) if changes else model


def _predict(
    model: Any,
    table: Path,
    label: str | None,
    ignore: list[str],
    output: Path | None,
    export: Path | None,
    as_json: bool,
) -> None:
    from qhw import qsvm
    from qhw.adapters.qsvm import export_classifier
    from qhw.core.accuracy import accuracies
    from qhw.core.tables import write_csv

    if not hasattr(model, "feature_names_in_"):
        raise InputError("That model was fitted without column names. Fit it on a data frame.")
    X, y = qsvm.read_table(table, label, features=list(model.feature_names_in_), ignore=ignore)
    labels = None if y is None else qsvm.spelled_as(y, model.classes_)
    found = X.iloc[:, :0].assign(row=X.index, prediction=model.predict(X))
    if output is not None:
        write_csv(output, found)
    if as_json:
        print_json(found.to_dict("records"))
    elif output is None:
        print_table(found.columns, found.values)
    if labels is not None:
        scores = accuracies(labels, found["prediction"].to_numpy().astype(str))
        errors.print(", ".join(f"{n.replace('_', ' ')} {s:.3f}" for n, s in scores.items()))
    if export is not None:
        bill = export_classifier(model, export, X, labels)
        errors.print(f"Wrote {export}: {bill}", soft_wrap=True)
