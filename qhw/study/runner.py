"""Running the cells of a study that its folder does not hold yet."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import filelock

from qhw.adapters.interface import Model, Shared
from qhw.core.errors import InputError
from qhw.core.files import PathLike
from qhw.core.output_folder import OutputFolder
from qhw.device import device_to_dict
from qhw.study import evaluation, records
from qhw.study.cells import Group, Search, groups_of, searches_of, versions
from qhw.study.folder import output_folder
from qhw.study.output import write_outputs
from qhw.study.records import Entry, Manifest, entry_of
from qhw.study.results import Results, load_results
from qhw.study.resuming import as_begun_in
from qhw.study.search import run_search
from qhw.study.specification import Study, load_study
from qhw.study.store import Store, StudyProgress, folder_of


def run_study(
    study: Study | PathLike,
    out: PathLike | None = None,
    progress: StudyProgress | None = None,
    *,
    scheduler: str | None = None,
) -> Results:
    """Runs a study, and writes its results, results.csv and report.html into a folder.

    A second run does only what is missing or changed. A cell that fails is recorded in
    `Results.failures()`, and the rest go on.

    Args:
        study: A `Study`, a bundled study's name or a TOML file.
        out: The folder; by default results/NAME.
        scheduler: The address of a Dask scheduler, whose workers then do the cells.
    """
    study = load_study(study)
    store, report = Store(folder_of(study, out)), progress or (lambda *_: None)
    study, catalogued = as_begun_in(store.folder, study)
    groups = [groups_of(study, model) for model in study.models]
    searches = [searches_of(study, of_model) for of_model in groups]
    devices = {device: None for model in study.models for device in study.devices_of(model)}
    manifest = Manifest(
        name=study.name,
        margin=study.margin,
        versions=versions(),
        devices=list(map(device_to_dict, devices)),
        catalogued=catalogued,
        entries=list(map(_entry, study.models, groups, searches)),
    )
    inputs = [file for model in study.models for file in model.input_files()]
    with _claimed(store.folder, manifest, inputs, report) as folder:
        folder.write(records.MANIFEST, records.serialised(manifest))
        missing = [
            group._replace(cells=cells)
            for group in (group for of_model in groups for group in of_model)
            if (cells := {name: c for name, c in group.cells.items() if not store.is_done(name)})
        ]
        unsearched = [s for of_model in searches for s in of_model if not store.is_done(s.name)]
        if scheduler is None:
            for group in missing:
                _run_here(group, store, report)
            _search_here(unsearched, store, report)
        else:
            from qhw.study.cluster import run_on_cluster

            run_on_cluster(scheduler, missing, unsearched, store, report)
        found = load_results(store.folder)
        write_outputs(found)
    return found


def _run_here(group: Group, store: Store, report: StudyProgress) -> None:
    report(group.label, 0, len(group.cells))
    shared: Shared | str | None = store.shared(group)
    if shared is None:
        shared = evaluation.prepare(
            group.model, group.seed, lambda *steps: report(f"{group.label}: training", *steps)
        )
        store.save_shared(group, shared)
    for done, (name, condition) in enumerate(group.cells.items(), 1):
        store.save_cell(name, evaluation.run_cell(group.model, group.seed, condition, shared))
        report(group.label, done, len(group.cells))


def _search_here(searches: list[Search], store: Store, report: StudyProgress) -> None:
    totals, done = Counter(search.label for search in searches), Counter[str]()
    for search in searches:
        if not done[search.label]:
            report(search.label, 0, totals[search.label])
        store.save_cell(search.name, run_search(search, *store.basis(search)))
        done[search.label] += 1
        report(search.label, done[search.label], totals[search.label])


def _entry(model: Model, groups: list[Group], searches: list[Search]) -> Entry:
    listed = [name for group in groups for name in group.cells if name not in group.further]
    further = [name for group in groups for name in group.cells if name in group.further]
    return entry_of(model, listed, further + [search.name for search in searches])


@contextlib.contextmanager
def _claimed(
    folder: Path, manifest: Manifest, inputs: list[Path], report: StudyProgress
) -> Iterator[OutputFolder]:
    """One run at a time. The system frees the lock of a process that is killed."""
    if not _holds(folder, manifest):  # refuse a user's folder before leaving a lock in it
        output_folder(folder, manifest, inputs)
    lock = filelock.FileLock(folder / ".qhw-lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            report(f"waiting for another run in {folder}", 0, 1)
            lock.acquire()
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from error
    try:
        _holds(folder, manifest)
        yield output_folder(folder, manifest, inputs)
    finally:
        lock.release()


def _holds(folder: Path, manifest: Manifest) -> bool:
    """Whether the study has run there before. Refuses the folder of another."""
    if not (folder / records.MANIFEST).exists():
        return False
    other = records.load(Manifest, folder / records.MANIFEST).name
    if other != manifest.name:
        raise InputError(f"{folder} holds the study {other!r}. Choose another folder.")
    return True
