"""The results of an exported job's parts, merged into the counts of each circuit and row."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np

from qhw.compiler import Compiled, plainly_read
from qhw.core import limits
from qhw.core.errors import InputError, LimitError, require_count
from qhw.core.records import refusing_malformed
from qhw.engines import Parities, Reading, from_counts, from_shots, require_result_size
from qhw.formats import Shots
from qhw.hardware.counts import (
    by_name,
    count_table,
    count_vector,
    each_result,
    in_order,
    is_by_name,
    load_counts,
    require_bit_order,
)
from qhw.hardware.layout import Layout
from qhw.simulate import Run

_FEW_BITS = 12
_Table = tuple[np.ndarray, np.ndarray]


class _Slot(NamedTuple):
    """One row of one circuit, as it is run once."""

    circuit: int
    row: int
    shots: int


def job_readings(
    counts: Any,
    bit_order: str | None,
    *,
    entries: Sequence[Mapping[str, Any]],
    jobs: Sequence[Sequence[Mapping[str, Any]]] | None,
    runs: Sequence[Run],
) -> list[Reading]:
    """What each of a plan's runs gave. Observables on many qubits need no 2^width counts.

    Args:
        entries, jobs: The manifest's circuits, and its jobs if it lists them.
    """
    circuits = [run.compiled for run in runs]
    tables = _job_tables(counts, bit_order, entries=entries, jobs=jobs, circuits=circuits)
    return [_reading(run, rows) for run, rows in zip(runs, tables, strict=True)]


def _reading(run: Run, rows: list[list[_Table]]) -> Reading:
    inverted = np.array(run.compiled.inverted, np.int8)  # the exported circuit has no invert mask
    merged = [map(np.concatenate, zip(*parts, strict=True)) for parts in rows]
    tables = [(outcomes ^ inverted, seen) for outcomes, seen in merged]
    if isinstance(run.summary, Parities) and len(inverted) > _FEW_BITS:
        require_result_size(max(int(seen.sum()) for _, seen in tables) * len(inverted))
        each = (from_shots(run.summary, bits.repeat(seen, axis=0)) for bits, seen in tables)
        values, variances = map(np.concatenate, zip(*each, strict=True))
        return Reading(values, variances, "measured")
    require_result_size(len(tables) * 2 ** len(inverted))
    counts = np.array([count_vector(*table) for table in tables])
    return Reading(*from_counts(run.summary, counts), "measured")


def _job_tables(
    counts: Any,
    bit_order: str | None,
    *,
    entries: Sequence[Mapping[str, Any]],
    jobs: Sequence[Sequence[Mapping[str, Any]]] | None,
    circuits: Sequence[Compiled],
) -> list[list[list[_Table]]]:
    """For each circuit and row, a `count_table` for each of its parts."""
    require_bit_order(bit_order)
    with refusing_malformed("The job's circuits are damaged, so it must be exported again"):
        whole = _whole_rows(entries)
        parts = whole if jobs is None else list(_split_rows(entries, jobs))
        if {part[:2] for part in parts} != {row[:2] for row in whole}:
            raise ValueError("its jobs do not run each row")
        names = [f"{entries[slot.circuit]['name']}-{slot.row}" for slot in whole]
    layouts = [Layout.of(plainly_read(circuit)) for circuit in circuits]
    seen: list[list[list[_Table]]] = [[[] for _ in range(entry["rows"])] for entry in entries]
    for slot, result in _paired(load_counts(counts), dict(zip(names, whole, strict=True)), parts):
        name = f"{entries[slot.circuit]['name']}-{slot.row}"
        bits, times = count_table(result, layouts[slot.circuit], bit_order, name, slot.shots)
        seen[slot.circuit][slot.row].append((bits.astype(np.int8), times))
    return seen


def _whole_rows(entries: Sequence[Mapping[str, Any]]) -> list[_Slot]:
    if len({entry["rows"] for entry in entries}) > 1:
        raise ValueError("its circuits differ in their number of rows")
    most = limits.TABLE_CELLS // max(1, len(entries))
    return [
        _Slot(index, row, entry["shots"])
        for index, entry in enumerate(entries)
        for row in range(require_count("The job's rows", entry["rows"], most))
    ]


def _split_rows(
    entries: Sequence[Mapping[str, Any]], jobs: Sequence[Sequence[Mapping[str, Any]]]
) -> Iterator[_Slot]:
    index = {entry["name"]: at for at, entry in enumerate(entries)}
    parts = [part for job in jobs for part in job]
    if sum(len(range(*part["rows"])) for part in parts) > limits.TABLE_CELLS:
        raise LimitError(f"The job runs more than the limit of {limits.TABLE_CELLS:,} circuits.")
    for part in parts:
        for row in range(*part["rows"]):
            yield _Slot(index[part["circuit"]], row, part["shots"])


def _order_of(results: list[Any], parts: list[_Slot], whole: list[_Slot]) -> list[_Slot]:
    """A flat list may follow the jobs or the circuits. Only unequal shots set those orders apart."""
    if len(parts) > len(whole) or [part[:2] for part in parts] == [row[:2] for row in whole]:
        return parts
    with refusing_malformed("The list holds something that is no result"):
        totals = list(map(_shots_in, results))
    for order in (parts, sorted(parts)):
        if totals == [slot.shots for slot in order]:
            return order
    raise InputError(
        "The results do not have the shots that the job lists, so their order cannot be told. Name "
        "each, as in circuit0-0, or give one item for each job."
    )


def _shots_in(result: Any) -> float:
    if isinstance(result, Shots):
        return result.shots or result.weights.sum()
    return sum(result.values()) if isinstance(result, Mapping) else len(result)


def _paired(given: Any, whole: dict[str, _Slot], parts: list[_Slot]) -> Iterator[tuple[_Slot, Any]]:
    """A row that was split may come as its parts, or already merged."""
    names = list(whole)
    if not is_by_name(given, names):
        is_by_job = not isinstance(given, Sized) or len(given) < len(whole)
        given = in_order(given)
        if len(given) == len(parts):
            order = parts if is_by_job else _order_of(given, parts, list(whole.values()))
            yield from zip(order, given, strict=True)
            return
        if len(parts) > len(names) != len(given):
            raise InputError(
                f"The job's {len(names):,} circuits are run in {len(parts):,} parts, and there are "
                f"counts for {len(given):,}. Give the results of all its jobs, in their order."
            )
    parts_of = defaultdict(list)
    for part in parts:
        parts_of[part[:2]].append(part)
    for name, result in by_name(given, names).items():
        results, own = each_result(result), parts_of[whole[name][:2]]
        if len(results) == len(own):
            yield from zip(own, results, strict=True)
        elif len(results) == 1:
            yield whole[name], results[0]
        else:
            raise InputError(
                f"{name} is run {len(own):,} time{'s' * (len(own) > 1)}, and has "
                f"{len(results):,} results."
            )
