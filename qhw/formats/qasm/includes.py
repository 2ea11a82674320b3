"""The files that a program includes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qhw.core.files import read_text
from qhw.formats.qasm import syntax, vendors
from qhw.formats.qasm.errors import Invalid
from qhw.formats.qasm.parser import parse
from qhw.formats.qasm.tokens import Source


class Includes:
    """
    Attributes:
        paths: Each file that was found, once.
    """

    def __init__(self, folder: Path, version: int) -> None:
        self._folder, self._version = folder, version
        self._open: list[Path] = []
        self.paths: dict[Path, None] = {}

    @contextmanager
    def opened(self, name: str) -> Iterator[syntax.Block | None]:
        """Its statements; None for an empty file, and for one that the library stands for."""
        path = self._found(name)
        if path is not None:
            self.paths[path] = None
        if name in vendors.INCLUDES or (path is not None and not path.stat().st_size):
            yield None
            return
        if path is None:
            raise Invalid(f"its include {name:.100} is not there. Put it beside the circuit's file")
        if path in self._open:
            raise Invalid(f"{name} includes itself")
        self._open.append(path)
        yield parse(Source(read_text(path), name), self._version)
        self._open.pop()

    def _found(self, name: str) -> Path | None:
        """Beside the circuit's file, or else beside the file that asks for it."""
        for folder in (self._folder, *(path.parent for path in self._open[-1:])):
            if os.path.isfile(folder / name):  # noqa: PTH113 (Path's raises on a long name)
                return (folder / name).resolve()
        return None
