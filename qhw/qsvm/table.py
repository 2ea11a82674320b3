"""A user's table of features and labels."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from qhw.core.errors import InputError
from qhw.core.files import PathLike
from qhw.core.table_cells import as_numbers, number_text
from qhw.core.tables import Sheet, TableWarning, key_of
from qhw.qsvm.columns import as_words, label_text, looks_like_id, why_left_out

_STRAY_SHARE, _STRAY_WORDS, _MANY_NUMBERS = 0.05, 3, 20


def read_table(
    path: PathLike,
    label: str | None = None,
    *,
    features: Sequence[str] | None = None,
    ignore: Iterable[str] = (),
    words: Iterable[str] = (),
) -> tuple[pd.DataFrame, pd.Series | None]:
    """The features and the labels, both indexed by their row in the file.

    A feature holds numbers or categories, with NaN for a gap, and the classifiers take it so. The
    labels are text. The header is the first row that names the label, or the first feature, in any
    letter case. Rows above it, empty rows, and a first column with no name (an index) are left out,
    and so are rows without a label, which a `TableWarning` names.

    Args:
        label: A column's name, its number from 1, "first" or "last". In a file without a header,
            the columns are named "column 1", "column 2", ...
        features: The columns to take. By default, all but the label, those in `ignore`, IDs and
            free text, which a `TableWarning` names.
        words: Columns that hold categories, even if those are written as numbers.
    """
    return _read(path, label, features, ignore, words, every_row=False)


def _read(
    path: PathLike,
    label: str | None,
    features: Sequence[str] | None,
    ignore: Iterable[str],
    words: Iterable[str],
    *,
    every_row: bool,
) -> tuple[pd.DataFrame, pd.Series | None]:
    features, label = _listed(features), None if label is None else str(label)
    if label is None and not features:
        raise InputError("Name the column of labels.")
    by_place = bool(features) and features[0].startswith("column ")
    sheet = Sheet(path, *([label] if label is not None else features + ["column 1"] * by_place))
    ignored = {*map(sheet.name_of, _listed(ignore))}
    labels = None if label is None else _labels(sheet, label)
    if labels is not None and labels.name in ignored:
        raise InputError(f"{label!r} is the column of labels, so it cannot be ignored.")
    skipped = {"", *ignored, *([] if labels is None else [labels.name])}
    sources = dict(zip(features, features, strict=True))
    if not sheet.has_header and label is None and len(features) == len(sheet.header):
        sources = dict(zip(features, sheet.header, strict=True))  # new rows, with nothing else
    for name, source in sources.items():
        if sheet.name_of(source) in skipped:
            raise InputError(f"{name!r} is a feature, so it can be neither the label nor ignored.")
    worded = {sheet.name_of(sources.get(name, name)) for name in _listed(words)}
    sources = sources or {name: name for name in sheet.header if name not in skipped}
    cells = pd.DataFrame({name: sheet.with_gaps(source) for name, source in sources.items()})
    if labels is not None and sources and not every_row:
        cells = cells.loc[labels.index]
    in_words = [n for n in cells if sheet.name_of(sources[n]) in worded or _holds_words(cells[n])]
    cells = cells.assign(**{name: as_words(cells[name]).astype("category") for name in in_words})
    numeric = cells.columns.difference(in_words, sort=False)
    table = pd.concat([as_numbers(cells[numeric], path, sheet.separator), cells[in_words]], axis=1)
    table = table[[name for name in cells if features or _is_feature(table[name], path)]]
    if table.empty:
        raise InputError(f"{path} has no column of features.")
    return table, labels


def read_weighted(
    path: PathLike, label: str, weight: str | None, ignore: Iterable[str], words: Iterable[str]
) -> tuple[pd.DataFrame, pd.Series, np.ndarray | None]:
    """The features, the labels and, if a column of them is named, each row's weight."""
    weight_column = _listed(weight)
    X, y = read_table(path, label, ignore=[*ignore, *weight_column], words=words)
    assert y is not None
    if weight is None:
        return X, y, None
    sheet = Sheet(path, label)
    cells = sheet.with_gaps(weight).loc[y.index].to_frame()
    weights = as_numbers(cells, path, sheet.separator)[weight]
    for row in weights.index[~(weights >= 0)]:
        raise InputError(f"{path}, row {row}, column {weight!r}: a weight must be 0 or more.")
    return X, y, weights.to_numpy()


def read_for(
    model: Any, path: PathLike, label: str | None, ignore: Iterable[str] = ()
) -> tuple[pd.DataFrame, pd.Series | None]:
    """The columns that a fitted classifier takes, read as in training, with or without a label."""
    preparation, names = model.preparation_, getattr(model, "feature_names_in_", None)
    if names is None or preparation is None:
        return _read(path, label, names, ignore, (), every_row=True)
    taken = [name for name in names if name not in preparation.left_out]
    X, y = _read(path, label, taken, ignore, preparation.words, every_row=True)
    return X.reindex(columns=names), y


def spelled_as(labels: pd.Series, classes: np.ndarray) -> np.ndarray:
    """A table's labels as a model's classes, whatever their letter case or a final .0."""
    exact = {label_text(name): name for name in classes.tolist()}
    loose = {key_of(text): name for text, name in exact.items()}
    found = np.array([exact.get(text, loose.get(key_of(text), text)) for text in labels], object)
    if foreign := sorted(set(found.tolist()) - set(exact.values())):
        warnings.warn(
            f"The model has no class {foreign[0]!r}, so those rows count as wrong. It knows: "
            f"{', '.join(exact):.200}.",
            TableWarning,
            stacklevel=2,
        )
    return found


def _listed(names: Iterable[str] | None) -> list[str]:
    return [] if names is None else [*map(str, [names] if isinstance(names, str | int) else names)]


def _holds_words(cells: pd.Series) -> bool:
    """A few words among numbers, or any among decimals, are slips, which `as_numbers` refuses."""
    counts = cells.value_counts()
    texts = [number_text(cell) for cell in counts.index]
    words = counts[[text is None for text in texts]] if texts else counts
    if words.empty or words.sum() > counts.sum() / 2:
        return not words.empty
    return not (
        words.sum() <= max(1, _STRAY_SHARE * counts.sum())
        or (len(words) <= _STRAY_WORDS and len(counts) > _MANY_NUMBERS)
        or any(text and not label_text(text).lstrip("+-").isdecimal() for text in texts)
    )


def _is_feature(column: pd.Series, path: PathLike) -> bool:
    """Warns if not, and of doubtful ones."""
    why = why_left_out(column)
    if why:
        doubt = f"{why}, and is left out" + ". If it is a feature, rename it" * (why == "is an ID")
    elif looks_like_id(column):
        doubt = "looks like an ID, but is used as a feature. If it is an ID, ignore it"
    elif column.dtype == "category" and (twins := _twins(column.cat.categories)):
        doubt = f"has both {twins[0]!r} and {twins[1]!r}, which count as two categories"
    else:
        return True
    warnings.warn(f"{path}: the column {column.name!r} {doubt}.", TableWarning, stacklevel=5)
    return not why


def _twins(texts: Iterable[str]) -> tuple[str, str] | None:
    """The first two that differ only in letter case or spacing."""
    spellings: dict[str, str] = {}
    for text in texts:
        if (first := spellings.setdefault(key_of(text), text)) != text:
            return first, text
    return None


def _labels(sheet: Sheet, name: str) -> pd.Series:
    labels, path = as_words(sheet.with_gaps(name)).rename(sheet.name_of(name)), sheet.path
    if len(gaps := labels.index[labels.isna()]) == len(labels):
        raise InputError(f"{path} has no label in its column {labels.name!r}.")
    if len(gaps):
        rows = ", ".join(map(str, gaps[:12])) + f" and {len(gaps) - 12:,} more" * (len(gaps) > 12)
        warnings.warn(
            f"{path}: the label is missing in row{'s' * (len(gaps) > 1)} {rows}, which cannot be "
            f"trained on or scored. If {sheet.column(name, ())[gaps[0]] or ''!r} is a class, rename it.",
            TableWarning,
            stacklevel=4,
        )
    labels = labels.dropna()
    if twins := _twins(labels.unique()):
        raise InputError(
            f"{path}, row {(labels == twins[1]).idxmax()}, column {name!r}: {twins[1]!r} is also "
            f"spelled {twins[0]!r}. Use one."
        )
    return labels
