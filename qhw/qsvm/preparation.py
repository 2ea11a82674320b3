"""From a table with words and gaps to plain numbers, as learned from the training rows alone."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype
from pydantic import BaseModel, ConfigDict, Field, model_validator
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from qhw.core.errors import InputError
from qhw.core.tables import TableWarning, key_of
from qhw.qsvm.columns import MOST_CATEGORIES, as_words, why_left_out

_OF_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


class Column(BaseModel):
    """What becomes of one column: it has a `fill`, `categories` or a reason to be `left_out`.

    Attributes:
        fill: The median, which stands in a gap of a column of numbers.
        categories: The commonest first, which stands in a gap and for an unknown word.
        gaps: In the training rows.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str
    fill: float | None = None
    categories: tuple[str, ...] = ()
    left_out: str | None = None
    gaps: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        if (self.fill is not None) + bool(self.categories) + bool(self.left_out) != 1:
            raise ValueError("a column holds numbers or words, or is left out")
        return self

    @property
    def marked(self) -> tuple[str, ...]:
        """The categories that get a feature, which is 0 or 1. Of two, one says it all."""
        return self.categories[len(self.categories) == 2 : MOST_CATEGORIES]


class Preparation(BaseModel):
    """It prints as what it does to each column that is not plain numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    columns: tuple[Column, ...]

    @classmethod
    def of(cls, X: Any, weights: np.ndarray | None = None) -> Self:
        """A weight counts as that many copies of its row."""
        table, weights = pd.DataFrame(X), np.ones(len(X)) if weights is None else weights
        table, weights = table.iloc[weights > 0], weights[weights > 0]
        numeric = np.array([_holds_numbers(column) for _, column in table.items()])
        values, fills = _numbers(table.iloc[:, numeric]), np.full(len(numeric), np.nan)
        fills[numeric] = _medians(values, weights)
        columns = []
        for (name, column), fill, gaps in zip(
            table.items(), fills, table.isna().sum(), strict=True
        ):
            if np.isnan(fill):
                column = as_words(column)
            # An array's columns have no names to tell an ID by.
            may_go = np.isnan(fill) or isinstance(name, str)
            if may_go and (why := why_left_out(column)):
                found: dict[str, Any] = {"left_out": why}
            elif np.isnan(fill):
                counts = pd.Series(weights).groupby(column.to_numpy()).sum()
                found = {"categories": [*counts.sort_values(ascending=False, kind="stable").index]}
            else:
                found = {"fill": fill}
            columns.append(Column(name=str(name), gaps=int(gaps), **found))
        if all(column.left_out for column in columns):
            raise InputError(f"No column is a feature: {', '.join(map(_note, columns)):.300}.")
        return cls(columns=tuple(columns))

    @property
    def width(self) -> int:
        """How many features it gives."""
        return sum(len(column.marked) + (column.fill is not None) for column in self.columns)

    @property
    def words(self) -> list[str]:
        """The names of the columns with categories."""
        return [column.name for column in self.columns if column.categories]

    @property
    def left_out(self) -> list[str]:
        return [column.name for column in self.columns if column.left_out]

    def notes(self, *, only_left_out: bool = False, fills: bool = True) -> list[str]:
        """Without `fills`, they leave out the values, which differ from fold to fold."""
        changed = (c for c in self.columns if c.left_out or c.categories or c.gaps)
        return [_note(c, fills) for c in changed if c.left_out or not only_left_out]

    def __str__(self) -> str:
        return "\n".join(self.notes()) or "All columns are numbers, without gaps."

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        """[rows, width]: the columns of numbers, and then the marks of the categories."""
        fills = np.array([column.fill for column in self.columns], float)
        values = _numbers(table.iloc[:, ~np.isnan(fills)])
        filled = np.where(np.isnan(values), fills[~np.isnan(fills)], values)
        return np.hstack([filled, *self._marks(table)])

    def _marks(self, table: pd.DataFrame) -> Iterator[np.ndarray]:
        for at, column in enumerate(self.columns):
            if not column.categories:
                continue
            words, exact = as_words(table.iloc[:, at]), {name: name for name in column.categories}
            loose = {key_of(name): name for name in reversed(column.categories)}
            known = {w: exact.get(w, loose.get(key_of(w))) for w in words.dropna().unique()}
            if unknown := [word for word, name in known.items() if name is None]:
                warnings.warn(
                    f"The column {column.name!r} had no {', '.join(map(repr, unknown)):.100} in "
                    f"training. Such a word counts as a gap, and so as {column.categories[0]!r}.",
                    TableWarning,
                    stacklevel=2,
                )
            found = np.array([known.get(word) or column.categories[0] for word in words], object)
            yield found[:, None] == np.array(column.marked, object)


def table_of(estimator: BaseEstimator, X: Any, *, fitting: bool) -> pd.DataFrame:
    """X, checked as scikit-learn does. Only a data frame can hold words."""
    checks: dict[str, Any] = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 1 + fitting}
    if not isinstance(X, pd.DataFrame):
        return pd.DataFrame(validate_data(estimator, X, reset=fitting, dtype=float, **checks))
    check_array(np.zeros(X.shape, bool), estimator=estimator, **checks)
    return validate_data(estimator, X, reset=fitting, skip_check_array=True)


def _holds_numbers(column: pd.Series) -> bool:
    return is_numeric_dtype(column) or infer_dtype(column) in _OF_NUMBERS


def _numbers(table: pd.DataFrame) -> np.ndarray:
    for at in np.flatnonzero([not is_numeric_dtype(kind) for kind in table.dtypes]):
        column = table.iloc[:, at].astype(object)
        wrong = column[column.notna() & pd.to_numeric(column, errors="coerce").isna()]
        for row, cell in wrong.items():
            raise InputError(
                f"Row {row}, column {column.name!r}: {cell!r} is not a number, and the training "
                "rows had numbers there. Correct it, or leave a gap."
            )
    if any(kind.kind == "O" for kind in table.dtypes):
        table = table.astype(object).apply(pd.to_numeric)
    values = table.to_numpy(float, na_value=np.nan)
    for row, at in np.argwhere(np.isinf(values))[:1]:
        raise InputError(
            f"Row {table.index[row]}, column {table.columns[at]!r} is infinite. Correct it, or "
            "leave a gap."
        )
    return values


def _medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The lower one of each column, weighted; NaN for a column of gaps."""
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    below = np.cumsum(weights[order] * ~np.isnan(ordered), axis=0)
    return ordered[(below >= below[-1] / 2).argmax(axis=0), np.arange(values.shape[1])]


def _note(column: Column, fills: bool = True) -> str:
    if column.left_out:
        return f"{column.name!r} {column.left_out}, and is left out"
    steps, count = [], len(column.categories)
    if count:
        listed = ", ".join(column.categories[:4]) + ", ..." * (count > 4)
        rare = f", of which the commonest {MOST_CATEGORIES} are told apart" * (
            count > MOST_CATEGORIES
        )
        steps.append(f"{count:,} categor{'y' if count == 1 else 'ies'} ({listed}){rare}")
    if column.gaps:
        fill = f"commonest, {column.categories[0]}" if count else f"median, {column.fill:g}"
        fill = fill if fills else fill.partition(",")[0]
        steps.append(f"{column.gaps:,} gap{'s' * (column.gaps > 1)} filled with the {fill}")
    return f"{column.name!r}: {'; '.join(steps)}"
