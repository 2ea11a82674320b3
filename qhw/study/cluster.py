"""Cells on a Dask cluster. Data and results travel with the tasks, so no file system is shared."""

from collections import Counter
from typing import Any

from qhw.core.errors import InputError, PlatformError
from qhw.study import evaluation
from qhw.study.cells import Group, Search, code_digest
from qhw.study.search import failed_search, run_search
from qhw.study.store import Store, StudyProgress


def run_on_cluster(
    address: str, groups: list[Group], searches: list[Search], store: Store, report: StudyProgress
) -> None:
    """Dask runs again elsewhere whatever a lost worker held."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise PlatformError(
            'A cluster needs an extra. In qhw\'s folder: pip install ".[cluster]"'
        ) from error
    try:
        client = Client(address, timeout=20, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        tasks: dict[Any, tuple[Group, str | None]] = {}
        for group in groups:
            report(group.label, 0, len(group.cells))
            # As a task's result, the model and its data travel once to each worker.
            model = client.submit(_opened, _Sealed(group.model), code_digest(), pure=False)
            stored = store.shared(group)
            if stored is None:
                shared = client.submit(
                    evaluation.prepare, model, group.seed, priority=1, pure=False
                )
                tasks[shared] = group, None
            else:
                shared = client.submit(_opened, _Sealed(stored), code_digest(), pure=False)
            for name, condition in group.cells.items():
                arguments = model, group.seed, _Sealed(condition), shared, code_digest()
                tasks[client.submit(_run_cell, *arguments, pure=False)] = group, name
        done: Counter[str] = Counter()
        for future in as_completed(tasks, loop=client.loop):
            group, cell = tasks.pop(future)
            try:
                result = future.result()
            except Exception as error:  # a worker died of it each time, or has another qhw
                result = evaluation.explained(error)
            if cell is None:
                store.save_shared(group, result)
                continue
            if isinstance(result, str):
                result = evaluation.run_cell(group.model, group.seed, group.cells[cell], result)
            store.save_cell(cell, result)
            done[group.name] += 1
            report(group.label, done[group.name], len(group.cells))

        # Searches build on the cells above.
        searching = {}
        for search in searches:
            sealed = _Sealed((search, *store.basis(search)))
            searching[client.submit(_run_search, sealed, code_digest(), pure=False)] = search
        for count, future in enumerate(as_completed(searching, loop=client.loop), 1):
            search = searching.pop(future)
            try:
                result = future.result()
            except Exception as error:
                result = failed_search(search, evaluation.explained(error))
            store.save_cell(search.name, result)
            report("searching", count, len(searches))


class _Sealed:
    """Keeps Dask from searching a value for tasks, which is slow and rebuilds its records."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _opened(sealed: _Sealed, digest: str) -> Any:
    _require_same_code(digest)
    return sealed.value


def _run_cell(model: Any, seed: int, condition: _Sealed, shared: Any, digest: str) -> Any:
    _require_same_code(digest)
    return evaluation.run_cell(model, seed, condition.value, shared)


def _run_search(arguments: _Sealed, digest: str) -> Any:
    return run_search(*_opened(arguments, digest))


def _require_same_code(digest: str) -> None:
    if digest != code_digest():
        raise PlatformError(
            "A worker has other versions of qhw or its libraries. Install the same."
        )
