"""Writes docs/api.md from the docstrings, and docs/limits.md from qhw/core/limits.py."""

import ast
import inspect
import itertools
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from qhw.core import limits

MODULES = [
    "qhw",
    *(
        f"qhw.{name}"
        for name in ["training", "gan", "qsvm", "fusion", "study", "hardware", "roundtrip"]
    ),
]


def entry(title: str, thing: Any, level: str) -> Iterator[str]:
    try:
        parameters = [
            p.replace(annotation=p.empty) for p in inspect.signature(thing).parameters.values()
        ]
    except (TypeError, ValueError):
        parameters = None
    shown = parameters and [p for p in parameters if p.name != "self"]
    is_record = (
        inspect.isclass(thing)
        and not hasattr(thing, "get_params")
        and "__init__" not in vars(thing)
    )
    call = "" if shown is None or is_record else str(inspect.Signature(shown))
    yield f"{level} `{title}`\n" + (f"\n`{title.rpartition('.')[2]}{call}`\n" if call else "")
    if text := thing.__doc__ and not thing.__doc__.startswith(f"{title.rpartition('.')[2]}("):
        text = inspect.cleandoc(thing.__doc__)
        yield f"```text\n{text}\n```\n" if "\n" in text else f"{text}\n"


def api() -> Iterator[str]:
    yield "# API reference\n\nBuilt from the docstrings by `scripts/build_reference.py`.\n"
    seen = set()
    for module in map(import_module, MODULES):
        yield f"## {module.__name__}\n"
        for name in sorted(module.__all__, key=str.lower):
            thing = getattr(module, name)
            if not callable(thing) or thing in seen:
                continue
            seen.add(thing)
            yield from entry(f"{module.__name__}.{name}", thing, "###")
            bases = (
                base for base in getattr(thing, "__mro__", ()) if base.__module__.startswith("qhw")
            )
            members = {
                k: v
                for base in reversed(list(bases))
                if base is thing or base not in seen
                for k, v in vars(base).items()
            }
            for key, member in members.items():
                member = (
                    getattr(member, "fget", None)
                    or getattr(member, "func", None)
                    or getattr(member, "__func__", member)
                )
                if (
                    key[0] != "_"
                    and inspect.isfunction(member)
                    and member.__doc__
                    and member.__module__.startswith("qhw")
                ):
                    is_call = inspect.isroutine(getattr(thing, key)) and not hasattr(
                        getattr(thing, key), "attrname"
                    )
                    yield from entry(
                        f"{name}.{key}", member if is_call else _Described(member), "####"
                    )


class _Described:
    def __init__(self, member: Any) -> None:
        self.__doc__ = member.__doc__


def sizes() -> Iterator[str]:
    yield "# Limits\n\nPast one of these, qhw refuses a job before it allocates for it.\n"
    yield "| Name in `qhw.core.limits` | Value | Of what |\n|---|---|---|"
    for first, second in itertools.pairwise(ast.parse(inspect.getsource(limits)).body):
        if isinstance(first, ast.Assign):
            name = first.targets[0].id
            value = (
                f"{getattr(limits, name) >> 20:,} MiB"
                if "BYTES" in name
                else f"{getattr(limits, name):,}"
            )
            yield f"| `{name}` | {value} | {' '.join(second.value.value.split())} |"


def pages() -> dict[str, str]:
    return {"api.md": "\n".join(api()), "limits.md": "\n".join(sizes()) + "\n"}


if __name__ == "__main__":
    for file, content in pages().items():
        (Path(__file__).parent.parent / "docs" / file).write_text(content, encoding="utf-8")
