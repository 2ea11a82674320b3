"""`qhw qsvm`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from qhw.cli.options import Export, Mitigation, NoiseScale, Route, Seed, noise_of
from qhw.cli.printing import Json, errors, out, print_json, print_table, progress_display
from qhw.cli.upfront import refuse_given, require_outputs, require_route, was_given
from qhw.core.errors import InputError, unknown


def qsvm(
    context: typer.Context,
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file.")],
    label: Annotated[
        str | None,
        typer.Option(help="The column of classes: its name, its number from 1, first or last."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A column to leave out, such as an ID.")
    ] = None,
    words: Annotated[
        list[str] | None, typer.Option(help="A column whose numbers stand for categories.")
    ] = None,
    weight: Annotated[str | None, typer.Option(help="A column with each row's weight.")] = None,
    class_weight: Annotated[
        list[str] | None,
        typer.Option(help="balanced (unless --metric accuracy), none, or CLASS=FACTOR for each."),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            help="To tune for and report: balanced_accuracy, accuracy, f1_macro, matthews_corrcoef "
            "or roc_auc."
        ),
    ] = None,
    probabilities: Annotated[
        bool,
        typer.Option(
            "--probabilities", help="Predict each class's probability too, and report the log loss."
        ),
    ] = False,
    classifier: Annotated[
        str, typer.Option(help="kernel, projected, variational or density.")
    ] = "kernel",
    device: Annotated[str, typer.Option(help="A catalogue name or a file.")] = "ibm-kingston",
    shots: int = 1000,
    qubits: Annotated[
        int | None, typer.Option(help="By default 4; for projected 32; for density 2 and 2 more.")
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
    route: Route = None,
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
        for_training = ["classifier", "qubits", "folds", "save", "plot"]
        for_training += ["words", "weight", "class_weight"]
        refuse_given(context, *for_training, why="is for training, and --model only predicts")
        fitted = _as_asked(qsvm.load_classifier(model), context)
        require_route(route, export, fitted.device)
        if label is None:
            refuse_given(context, "metric", why="scores the predictions. Give --label too")
        metrics = _metrics(metric or fitted.metric, probabilities)
        _predict(fitted, table, label, ignore or [], metrics, output, export, route, as_json)
        return
    refuse_given(context, "output", "export", "route", why="is for predictions. Give --model too")
    if label is None:
        raise InputError("Give --label COLUMN to train, or --model to predict.")
    if plot is not None and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {plot} must end in .png, .svg or .pdf.")
    if classifier not in qsvm.CLASSIFIERS:
        raise unknown("classifier", classifier, qsvm.CLASSIFIERS)
    metrics, kind = _metrics(metric, probabilities), qsvm.CLASSIFIERS[classifier]
    X, y, weights = qsvm.read_weighted(table, label, weight, ignore or (), words or ())
    qsvm.require_classes(y.to_numpy())
    if plot is not None and classifier not in ("kernel", "projected") and not qsvm.is_flat(X):
        raise InputError(
            "--plot draws only a classifier on a kernel, or one on two numeric features."
        )
    preparation = qsvm.Preparation.of(X, weights)
    most, features = kind.qubits_filled_by(preparation.width), preparation.width
    if qubits is not None and qubits > most:
        raise InputError(f"--qubits is {qubits}, but {features} features fill only {most}.")
    ideal = kind(seed=seed, class_weight=_class_weight(class_weight or ["auto"]), metric=metric)
    ideal.set_params(**{} if qubits is None else {"qubits": qubits})
    noisy = clone(ideal).set_params(
        device=device, shots=shots, noise=noise_of(noise_scale), mitigation=mitigation
    )
    components, (same, whole) = ideal.components(features), baselines(ideal, features)
    rivals = {"noisy": noisy, "ideal": ideal, "classical": same, "classical_all_features": whole}
    with progress_display() as progress:
        counting = partial(progress, "folds")
        scores = qsvm.fold_scores(rivals, X, y, metrics, folds, seed, weights, counting)
    _print_table_notes(y, label, preparation)
    titles = {"ideal": "ideal", "noisy": f"noisy: {Path(device).name}, {shots:,} shots"}
    titles |= {"classical": f"classical: RBF SVM, the same {components} components"}
    titles |= {"classical_all_features": f"classical: RBF SVM, all {features} features"}
    _print_scores({name: scores[name] for name in titles}, titles, len(X), as_json)
    if save or plot:
        noisy.fit(X, y, weights)
    if save:
        noisy.save(save)
    if plot:
        from qhw.device.chart import save_figure

        save_figure(qsvm.draw_classifier(noisy, X, y), plot)


def _metrics(metric: str | None, probabilities: bool) -> list[str]:
    from qhw import qsvm

    if metric is not None:
        qsvm.metric_named(metric)
    names = ["accuracy", "balanced_accuracy", metric or "accuracy"]
    return [*dict.fromkeys(names), *[qsvm.LOG_LOSS] * probabilities]


def _class_weight(given: list[str]) -> str | dict[str, float]:
    if len(given) == 1 and "=" not in given[0]:
        return given[0]
    factors = {}
    for text in given:
        name, _, factor = text.rpartition("=")
        try:
            factors[name] = float(factor)
        except ValueError:
            raise InputError(f"--class-weight {text} is not of the form CLASS=FACTOR.") from None
    return factors


def _print_table_notes(labels: Any, asked_for: str, preparation: Any) -> None:
    """On stderr, so that it goes with JSON too."""
    lines = []
    if labels.name.casefold() != asked_for.casefold():
        sizes = ", ".join(f"{name} ({rows:,})" for name, rows in labels.value_counts().items())
        lines.append(f"The labels are in {labels.name!r}: {sizes:.200}.")
    if notes := preparation.notes(fills=False):
        lines += ["Prepared anew from each fold's training rows:", *(f"  {n}" for n in notes)]
    for line in lines:
        errors.print(line, markup=False, highlight=False, soft_wrap=True)


def _print_scores(scores: dict[str, Any], titles: dict[str, str], rows: int, as_json: bool) -> None:
    found: dict[str, dict[str, Any]] = {name: {} for name in scores}
    for name, entry in found.items():
        for metric, values in scores[name].items():
            kind = metric.removesuffix("accuracy") if "accuracy" in metric else f"{metric}_"
            entry[metric], entry[f"{kind}spread"] = values.mean(), values.std(ddof=1)
            entry[f"{kind}folds"] = values.tolist()
    if as_json:
        print_json(found)
        return
    print_table(
        ["run", *(metric.replace("_", " ") for metric in scores["ideal"])],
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
    metrics: list[str],
    output: Path | None,
    export: Path | None,
    route: str | None,
    as_json: bool,
) -> None:
    from qhw import qsvm
    from qhw.adapters.qsvm import export_classifier
    from qhw.core.tables import write_csv

    if not hasattr(model, "feature_names_in_"):
        raise InputError("That model was fitted without column names. Fit it on a data frame.")
    X, y = qsvm.read_for(model, table, label, ignore)
    found = X.iloc[:, :0].assign(row=X.index, prediction=model.predict(X))
    if qsvm.LOG_LOSS in metrics:
        found[[f"P({name})" for name in model.classes_]] = model.predict_proba(X)
    for name, gaps in X.isna().sum().items():
        if gaps and name not in model.preparation_.left_out:
            note = f"{name!r}: {gaps:,} gap{'s' * (gaps > 1)} filled as in training"
            errors.print(note, markup=False, highlight=False, soft_wrap=True)
    if output is not None:
        write_csv(output, found)
    if as_json:
        print_json(found.to_dict("records"))
    elif output is None:
        print_table(found.columns, found.round(3).astype(object).values)
    if y is not None:
        X, y = X.loc[y.index], qsvm.spelled_as(y, model.classes_)
        scores = qsvm.scores_of(model, X, y, metrics, None)
        errors.print(", ".join(f"{n.replace('_', ' ')} {s:.3f}" for n, s in scores.items()))
    if export is not None:
        bill = export_classifier(model, export, X, y, route=route)
        errors.print(f"Wrote {export}: {bill}", soft_wrap=True)
