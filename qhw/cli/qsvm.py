"""`qhw qsvm`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from qhw.cli.options import Export, Mitigation, NoiseScale, Seed, noise_of
from qhw.cli.printing import Json, errors, out, print_json, print_table, progress_display
from qhw.core.errors import InputError, unknown
from qhw.core.files import require_other_file


def qsvm(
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
    folds: Annotated[int, typer.Option(min=2)] = 5,
    save: Annotated[
        Path | None, typer.Option(help="Fit the noisy model on all rows, and save it.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw its kernel and boundary, as .png, .svg or .pdf.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="Predict the table's rows with this saved model.")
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

    for target in filter(None, (save, plot, output)):
        for source in filter(None, (table, model)):
            require_other_file(target, source)
    if model is not None:
        _predict(qsvm.load_classifier(model), table, label, output, export, as_json)
        return
    if label is None or output or export:
        raise InputError(
            "Give --label COLUMN to train. --out and --export predict, and need --model."
        )
    if classifier not in qsvm.CLASSIFIERS:
        raise unknown("classifier", classifier, qsvm.CLASSIFIERS)
    X, y = qsvm.read_table(table, label, ignore=ignore or ())
    ideal = qsvm.CLASSIFIERS[classifier](seed=seed, **{} if qubits is None else {"qubits": qubits})
    noisy = clone(ideal).set_params(
        device=device, shots=shots, noise=noise_of(noise_scale), mitigation=mitigation
    )
    components = min(X.shape[1], 4**ideal.qubits - 1 if classifier == "density" else ideal.qubits)
    rivals = {"noisy": noisy, "ideal": ideal, "classical": qsvm.TunedRbfSVC(components, seed)}
    rivals["classical_all_features"] = qsvm.TunedRbfSVC(None, seed)
    with progress_display() as progress:
        progress("folds", 0, folds)
        scores = qsvm.cross_validate(
            rivals, X, y, count=folds, seed=seed, progress=lambda *done: progress("folds", *done)
        )
    titles = {"ideal": "ideal", "noisy": f"noisy: {Path(device).name}, {shots:,} shots"}
    titles |= {"classical": f"classical: RBF SVM, the same {components} components"}
    titles |= {"classical_all_features": f"classical: RBF SVM, all {X.shape[1]} features"}
    found = {
        n: {
            "accuracy": scores[n].mean(),
            "spread": scores[n].std(ddof=1),
            "folds": scores[n].tolist(),
        }
        for n in titles
    }
    if as_json:
        print_json(found)
    else:
        print_table(
            ["run", "accuracy"],
            ([titles[n], f"{s['accuracy']:.3f} ± {s['spread']:.3f}"] for n, s in found.items()),
        )
        out.print(
            f"{len(X):,} rows. ± is the standard deviation over {len(scores['ideal'])} folds.",
            style="dim",
        )
    if save or plot:
        noisy.fit(X, y)
    if save:
        noisy.save(save)
    if plot:
        from qhw.device.chart import save_figure

        save_figure(qsvm.draw_classifier(noisy, X, y), plot)


def _predict(
    model: Any,
    table: Path,
    label: str | None,
    output: Path | None,
    export: Path | None,
    as_json: bool,
) -> None:
    from qhw import qsvm
    from qhw.core.tables import write_csv

    if not hasattr(model, "feature_names_in_"):
        raise InputError("That model was fitted without column names. Fit it on a data frame.")
    X, y = qsvm.read_table(table, label, features=list(model.feature_names_in_))
    found = X.iloc[:, :0].assign(row=X.index, prediction=model.predict(X))
    if output is not None:
        write_csv(output, found)
    elif as_json:
        print_json(found.to_dict("records"))
    else:
        print_table(found.columns, found.values)
    if y is not None:
        errors.print(f"accuracy {(found['prediction'].astype(str) == y).mean():.3f}")
    if export is not None:
        from qhw.roundtrip import export_classifier

        errors.print(f"Wrote {export}: {export_classifier(model, export, X, y)}", soft_wrap=True)
