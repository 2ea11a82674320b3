"""Where a study's runners, here or on a cluster, put what they have done."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from qhw.adapters.interface import Shared
from qhw.core.archive import load_archive, save_archive
from qhw.core.errors import InputError
from qhw.core.files import PathLike, write_atomically
from qhw.study.cells import Group, Search
from qhw.study.records import VERSION, Cell, Row, cell_path, load, serialised
from qhw.study.specification import Study

StudyProgress = Callable[[str, int, int], None]
"""Called with what is running, the steps of it that are done, and its steps in all."""


class Store:
    """A study's folder, as the runners see it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def is_done(self, cell: str) -> bool:
        """A cell that failed, or whose file is damaged, runs again."""
        try:
            return not any(row.failed for row in load(Cell, cell_path(self.folder, cell)).rows)
        except InputError:
            return False

    def basis(self, search: Search) -> tuple[list[Row], dict[int, Shared | None]]:
        """The rows that a search builds on, and each seed's shared work."""
        paths = (cell_path(self.folder, name) for group in search.groups for name in group.cells)
        rows = [row for path in paths for row in load(Cell, path).rows]
        return rows, {group.seed: self.shared(group) for group in search.groups}

    def save_cell(self, name: str, cell: Cell) -> None:
        write_atomically(cell_path(self.folder, name), serialised(cell))

    def shared(self, group: Group) -> Shared | None:
        with contextlib.suppress(InputError):
            return load_archive(self._shared_path(group), "qhw-study-shared", VERSION)[1]
        return None

    def save_shared(self, group: Group, shared: Shared | str) -> None:
        if shared and not isinstance(shared, str):
            save_archive(self._shared_path(group), "qhw-study-shared", VERSION, {}, shared)

    def _shared_path(self, group: Group) -> Path:
        return self.folder / "shared" / f"{group.name}.npz"


def folder_of(study: Study, out: PathLike | None) -> Path:
    return Path("results", Path(study.name).name) if out is None else Path(out)
