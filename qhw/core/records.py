"""Turning the contents of a JSON or TOML file into validated records."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter, ValidationError

from qhw.core.errors import InputError, QhwError, unknown
from qhw.core.files import PathLike, read_text

STRICT_KEYS = ConfigDict(extra="forbid", allow_inf_nan=False)

Record = TypeVar("Record")


def parse_json(text: str | bytes, origin: PathLike) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not valid JSON: {error}.") from error


def read_json(path: PathLike) -> Any:
    return parse_json(read_text(path), path)


@contextmanager
def refusing_malformed(what: str) -> Iterator[None]:
    """Around code that hands a file's values to a library, which may raise anything for bad ones."""
    try:
        yield
    except QhwError:
        raise
    except Exception as error:
        raise InputError(f"{what}: {type(error).__name__}: {error!s:.300}") from error


def validate(kind: Callable[..., Record], data: Any, origin: PathLike) -> Record:
    """Builds a `kind` from plain data, or names the first few entries that are wrong."""
    try:
        return TypeAdapter[Record](cast(Any, kind)).validate_python(data)
    except ValidationError as error:
        keys = _keys(kind)
        found = [p for p in error.errors() if p["type"] != "too_short" or not len(p["input"])]
        problems = [_describe(problem, keys) for problem in found]
        more = f" (and {len(problems) - 3} more)" if len(problems) > 3 else ""
        raise InputError(f"{origin}: {'; '.join(problems[:3])}{more}") from error


def without_header(data: Any, name: str, newest: int, origin: PathLike) -> dict:
    """Checks a stored file's `format` and `version`, and returns its other entries."""
    if not isinstance(data, dict) or data.get("format") != name:
        raise InputError(f'{origin} is not a {name} file: it lacks "format": "{name}".')
    version = data.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f'{origin} needs a whole "version" from 1 to {newest}, not {version!r}.')
    if version > newest:
        raise InputError(
            f"{origin} has format version {version}, and this qhw reads up to {newest}. "
            "Upgrade qhw."
        )
    return {key: value for key, value in data.items() if key not in ("format", "version")}


def _keys(kind: Any) -> list[str]:
    """Those of a model and of the models within it, or a function's arguments."""
    if inspect.isfunction(kind):
        return list(inspect.signature(kind).parameters)
    fields = getattr(kind, "model_fields", {})
    return [*fields, *(key for field in fields.values() for key in _keys(field.annotation))]


def _describe(problem: Mapping[str, Any], keys: Iterable[str]) -> str:
    place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"]).lstrip(".")
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        nearest = get_close_matches(str(problem["loc"][-1]).lower(), list(keys), n=1)
        fix = f"did you mean {nearest[0]}?" if nearest else "check its spelling or remove it"
        return f"{place} is not a known key; {fix}"
    if problem["type"] == "literal_error":
        known = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
        return f"{place}: {unknown('value', problem['input'], known)}"
    if problem["type"] in ("missing", "missing_argument"):
        return f"{place} is missing"
    message = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str | int | float) and problem["type"] != "value_error":
        message += f", not {problem['input']!r:.60}"
    return f"{place}: {message}" if place else message
