"""A hash of a user's model that follows its code to all that the code can read.

It errs towards a new hash, which costs only a second run.
"""

import dis
import hashlib
import importlib
import importlib.util
import inspect
import itertools
import os
import sys
import sysconfig
import uuid
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import sympy

from qhw.adapters.interface import Model
from qhw.core.archive import digest

_CONDITIONS = frozenset({"shots", "mitigation", "devices"})
"""Settings that only say which cells there are, unless the model reads them itself."""
_ONLY_WRITING = frozenset({"append", "extend", "add", "write"})
_PACKAGE = Path(__file__).parent.parent
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def fingerprint(model: Model) -> str:
    """Of its circuit, settings and methods, and the helpers, globals and files that those name."""
    walk = _Walk()
    try:
        parts = [walk.hash(type(model)), walk.hash(_workload(model))]
        left_out = _CONDITIONS - walk.read_from_self
        settings = {name: value for name, value in model if name not in left_out}
        parts.append(walk.hash([settings, model.__pydantic_private__]))
    except RecursionError:
        return uuid.uuid4().hex
    inputs = (
        file for path in model.input_files() for file in [path, *sorted(Path(path).rglob("*"))]
    )
    return digest(*parts, *filter(None, map(_contents, [*inputs, *walk.named_paths()])))


def code_fingerprint(value: object) -> str:
    """Of any object of a user's, such as a source of noise, in the same way."""
    walk = _Walk()
    try:
        return digest(walk.hash(value), *filter(None, map(_contents, walk.named_paths())))
    except RecursionError:
        return uuid.uuid4().hex


def _workload(model: Model) -> object:
    try:
        return model.workload()
    except Exception as error:  # its cells will report that
        return repr(error)


class _Walk:
    def __init__(self) -> None:
        self.read_from_self: set[str] = set()
        self._texts: set[str] = set()
        # Each value is kept with its hash, so that its id is not used again.
        self._seen: dict[int, tuple[object, str]] = {}

    def hash(self, value: Any) -> str:
        if isinstance(value, str | os.PathLike):
            self._texts.add(os.fsdecode(value))
            return ascii(value)
        if value is None or isinstance(value, int | float | complex):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "a cycle"
            parts = "\n".join([type(value).__name__, *self._parts(value)])
            self._seen[id(value)] = value, hashlib.sha256(parts.encode()).hexdigest()
        return self._seen[id(value)][1]

    def named_paths(self) -> list[Path]:
        """Each text as a path, and each name with a suffix inside each folder that was named."""
        paths = sorted(Path(text) for text in self._texts if text.strip("./") and len(text) < 1000)
        folders = filter(os.path.isdir, paths)
        names = [path for path in paths if path.suffix]
        return paths + [folder / name for folder, name in itertools.product(folders, names)]

    def _parts(self, value: Any) -> list[str]:
        if isinstance(value, bytes | bytearray):
            return [hashlib.sha256(value).hexdigest()]
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return [f"{value.dtype}{value.shape}", self.hash(value.tobytes())]
        if isinstance(value, sympy.Basic):
            return [sympy.srepr(value)]
        if isinstance(value, set | frozenset):
            return sorted(map(self.hash, value))
        return [self.hash(part) for part in self._held_by(value)]

    def _held_by(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) is dict:
            return list(value.items())
        if isinstance(value, ModuleType):
            package = sys.modules.get(value.__name__.partition(".")[0], value)
            file = vars(value).get("__file__")
            return [value.__name__, str(vars(package).get("__version__")), _contents(file)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
        if isinstance(value, type):
            return self._of_class(value)
        if isinstance(value, FunctionType):
            return self._of_function(value)
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, cached_property):
            return [value.func]
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        if inspect.getattr_static(value, "__wrapped__", None):  # such as a cache or a staticmethod
            return [value.__wrapped__]
        return [type(value), _state(value)]

    def _of_class(self, kind: type) -> list[Any]:
        module = sys.modules.get(kind.__module__)
        if _is_library(module):
            return [module, kind.__qualname__]
        members = {
            name: member
            for name, member in vars(kind).items()
            # The rest is the bookkeeping of Python and of pydantic.
            if inspect.isfunction(member) or not name.startswith(("__", "_abc_", "model_"))
        }
        return [module, kind.__bases__, members]

    def _of_function(self, function: FunctionType) -> list[Any]:
        module = sys.modules.get(function.__globals__.get("__name__", ""))
        if _is_library(module):
            return [module, function.__qualname__, vars(function).get("__wrapped__")]
        codes = list(_codes(function.__code__))
        named = [_cell_value(cell) for cell in function.__closure__ or ()]
        named += [found for code in codes for found in self._globals(code, function.__globals__)]
        attributes = sorted({name for code in codes for name in code.co_names})
        defaults = function.__defaults__, function.__kwdefaults__
        return [module, function.__code__, defaults, named, _members(named, attributes)]

    def _globals(self, code: CodeType, scope: Mapping[str, Any]) -> Iterator[Any]:
        """The globals that the code reads, and the user's modules that it imports."""
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for at, (step, following) in enumerate(itertools.pairwise(steps)):
            attribute = following.argval if following.opname in ("LOAD_ATTR", "LOAD_METHOD") else ""
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
                value = scope[step.argval]
                is_log = attribute in _ONLY_WRITING and isinstance(value, list | set)
                yield None if is_log else value
            elif step.opname == "IMPORT_NAME":
                name = "." * steps[at - 2].argval + step.argval
                yield from _own_modules(name, steps[at - 1].argval or (), scope.get("__package__"))
            elif "self" in step.argrepr:
                self.read_from_self.add(attribute)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _cell_value(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not yet assigned
        return None


def _members(values: list[Any], names: list[str]) -> list[Any]:
    """What those of the values that are a user's modules hold under these names, at any depth."""
    found = list(values)
    for value in found:
        if isinstance(value, ModuleType) and not _is_library(value):
            held = (vars(value)[name] for name in names if name in vars(value))
            found += [member for member in held if not any(member is known for known in found)]
    return found[len(values) :]


def _own_modules(name: str, members: tuple[str, ...], package: str | None) -> list[ModuleType]:
    """Runs an import that a function holds, unless it is of a library, which may be slow."""
    try:
        name = importlib.util.resolve_name(name, package)
        spec = importlib.util.find_spec(name.partition(".")[0])
        if spec is None or _is_library_file(spec.origin):
            return []
        __import__(name, fromlist=members)
    except Exception:  # its cells will report that
        return []
    return [sys.modules[name]]


def _is_library(module: ModuleType | None) -> bool:
    spec = getattr(module, "__spec__", None)
    return _is_library_file(getattr(module, "__file__", None) or (spec and spec.origin)) and (
        getattr(module, "__name__", None) != "__main__"
    )


def _is_library_file(file: str | None) -> bool:
    return file is not None and (
        file in ("built-in", "frozen")
        or not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
        or Path(file).is_relative_to(_STANDARD_LIBRARY)
        or Path(file).is_relative_to(_PACKAGE)
    )


def _state(value: Any) -> Any:
    """What Cirq's JSON or a pickle would hold, without what the value has only cached."""
    kind = type(value)
    try:
        if kind.__module__.startswith("cirq.") and hasattr(kind, "_json_dict_"):
            return value._json_dict_()
        reduced = value.__reduce_ex__(4)
    except Exception:  # an open file or a lock, for instance
        return getattr(value, "__dict__", None)
    if isinstance(reduced, str):
        return reduced

    def settled(part: Any) -> Any:
        if isinstance(part, Iterator):
            return list(part)
        if type(part) is not dict:
            return part
        caches = {name for name in part if isinstance(getattr(kind, str(name), 0), cached_property)}
        return {name: held for name, held in part.items() if name not in caches}

    return [settled(part) for part in reduced]


def _contents(path: str | Path | None) -> str:
    """Empty for whatever is not a file that can be read."""
    try:
        if path and Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        pass
    return ""
