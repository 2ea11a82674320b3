"""Counts measured elsewhere. Their bit order is their format's or is stated, and never guessed."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qhw.circuit.angles import natural_key
from qhw.core import limits
from qhw.core.errors import InputError, require_count, unknown
from qhw.core.records import parse_json, read_json
from qhw.engines import require_result_size
from qhw.formats import Shots, read_plain_counts, read_results
from qhw.hardware.layout import Layout

BIT_ORDERS = ("qiskit", "cirq", "ionq")
"""The first measured bit is the last of a string or a row for Qiskit, and the first for Cirq.
IonQ's keys are decimal numbers, with a bit for every qubit."""

_ROUNDED_OFF = 0.02  # of a total probability, since vendors leave out the rarest outcomes


class Files(dict[str, Any]):
    """The contents of a folder's JSON files, by their paths without the suffix, in natural order."""


class _WithShots(NamedTuple):
    counts: Any
    shots: int


def with_shots(counts: Any, shots: int | None) -> Any:
    """Probabilities with the number of their shots. Any other result must have just that many."""
    return counts if shots is None else _WithShots(counts, require_count("shots", shots))


def load_counts(source: Any) -> Any:
    """The contents of a JSON file, of a folder of them, or of a table of bit strings and counts."""
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source)
    if path.is_dir():
        files = {
            file.relative_to(path).with_suffix("").as_posix(): file
            for file in path.rglob("[!.]*")
            if file.suffix.lower() == ".json" and file.is_file()
        }
        if not files:
            raise InputError(f"{source} has no .json file of results.")
        return Files({name: load_counts(files[name]) for name in sorted(files, key=natural_key)})
    if path.suffix.lower() != ".json":
        return _from_table(path)
    data = read_json(path)
    return parse_json(data, path) if isinstance(data, str) else data  # dumped twice


def _from_table(path: Path) -> Any:
    from qhw.core.tables import Sheet  # loads pandas

    sheet = Sheet(path, "bits", "bitstring", "bit string")
    bits, counts = (
        sheet.column(sheet.anchor),
        sheet.numbers([sheet.first_of("count", "counts")]).iloc[:, 0],
    )
    if counts.empty or (counts < 0).any():
        raise InputError(f"{path} must have rows whose counts are 0 or more.")
    circuits = sheet.column("circuit") if sheet.has("circuit") else dict.fromkeys(bits, "")
    found: dict[str, Counter[str]] = {}
    for row, count in counts.items():
        found.setdefault(str(circuits[row]).strip(), Counter())[str(bits[row]).strip(" '\"=")] += (
            count
        )
    return found if sheet.has("circuit") else found[""]


def each_result(counts: Any) -> list[Any]:
    """What belongs to one circuit and one row each, out of any jobs, batches and pubs."""
    if isinstance(counts, Files):
        found = {name: each_result(content) for name, content in counts.items()}
        if len({re.sub(r"\d+", "", name) for name, results in found.items() if results}) > 1:
            raise InputError(
                "The order of the folder's files cannot be told. Number them as the jobs are, as "
                "in job0.json, or name each after its circuit."
            )
        return [result for results in found.values() for result in results]
    if (results := read_results(counts)) is not None:
        return results
    if _is_list(counts) and len(counts) and not _is_one_shot(counts[0]):
        return [result for item in counts for result in each_result(item)]
    return [counts]


def _is_list(thing: Any) -> bool:
    return isinstance(thing, list | tuple) or (isinstance(thing, np.ndarray) and thing.ndim > 0)


def _is_one_shot(thing: Any) -> bool:
    """Or one expectation value."""
    if _is_list(thing):
        return not len(thing) or isinstance(thing[0], Number | np.bool_)
    return isinstance(thing, str | Number | np.bool_)


def require_bit_order(bit_order: str | None) -> None:
    if bit_order is not None and bit_order not in BIT_ORDERS:
        raise unknown("bit order", bit_order, BIT_ORDERS)


def count_vector(outcomes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """A `count_table` as [2^width], in the order of `qhw.probabilities`."""
    width = outcomes.shape[1]
    require_result_size(2**width)
    return np.bincount(outcomes @ (1 << np.arange(width))[::-1], seen, 2**width).astype(int)


def count_table(
    counts: Any,
    layout: Layout,
    bit_order: str | None,
    name: str,
    shots: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """One circuit's outcomes as [rows, width], the first measured bit first, and each row's count.

    Args:
        shots: Behind probabilities, if their format does not say.
    """
    require_bit_order(bit_order)
    if isinstance(counts, _WithShots):
        outcomes, seen = count_table(counts.counts, layout, bit_order, name, counts.shots)
        if seen.sum() != counts.shots:
            raise InputError(
                f"{name} has {seen.sum():,} shots, not {counts.shots:,}. Leave that out."
            )
        return outcomes, seen
    results = each_result(counts)
    if len(results) != 1:
        raise InputError(
            f"{name} needs the result of one circuit and one row of parameters, not of "
            f"{len(results):,}. Pick one, or give the folder that holds it."
        )
    [found] = results
    if not isinstance(found, Shots):
        found = read_plain_counts(found, layout.lengths, bit_order, name)
    # IonQ's numbers have qubit 0 on the right, as Qiskit's strings do.
    if bit_order not in (None, found.order) and (bit_order, found.order) != ("qiskit", "ionq"):
        raise InputError(f"{found.origin} has its own bit order, not {bit_order}'s. Leave it out.")
    seen = _whole_counts(replace(found, shots=found.shots or shots), name)
    return layout.bits(found, name).astype(int), seen


def _whole_counts(found: Shots, name: str) -> np.ndarray:
    weights, total = found.weights, float(found.weights.sum())
    if not total:
        raise InputError(f"{name} has no shots.")
    if not found.are_probabilities:
        if (wrong := weights[(weights % 1 != 0) | (weights < 0)]).size:
            raise InputError(f"{name} has {wrong[0]:g}, which is not a count of shots.")
        require_count(f"{name}'s number of shots", int(total), limits.SHOTS)
        return weights.astype(int)
    if abs(total - 1) > _ROUNDED_OFF:
        raise InputError(f"{name} has probabilities that add up to {total:.3g}, not to 1.")
    if found.shots is None:
        raise InputError(
            f"{name} has probabilities, which are not a count of shots. Say how many shots they "
            "come from, with shots= or --shots."
        )
    exact = weights / total * require_count("shots", found.shots, limits.SHOTS)
    seen = np.floor(exact).astype(int)
    seen[np.argsort(seen - exact, kind="stable")[: found.shots - seen.sum()]] += 1
    return seen


def is_by_name(counts: Any, names: Sequence[str]) -> bool:
    """Otherwise it is in order."""
    if not isinstance(counts, Mapping):
        return False
    is_named = not counts.keys().isdisjoint(names)
    return is_named or (not isinstance(counts, Files) and read_results(counts) is None)


def in_order(counts: Any) -> list[Any]:
    """`each_result` of several circuits, so that a list is never the shots of one."""
    if _is_list(counts):
        return [result for item in counts for result in each_result(item)]
    results = each_result(counts)
    if results and results[0] is counts and not isinstance(counts, Shots):
        raise InputError(
            "counts must map each circuit's name to its counts, or list them in order. Of a "
            "vendor's job, give its result."
        )
    return results


def by_name(counts: Any, names: list[str]) -> Mapping[str, Any]:
    """The counts of just these circuits, from a mapping or from results in their order."""
    if not is_by_name(counts, names):
        results = in_order(counts)
        if len(results) != len(names):
            raise InputError(
                f"The job has {len(names):,} circuits, and there are counts for {len(results):,}. "
                f"Name each, as in {names[0]}."
            )
        return dict(zip(names, results, strict=True))
    missing, foreign = (
        [n for n in names if n not in counts],
        sorted(map(str, counts.keys() - set(names))),
    )
    problems = [
        f"{what} {', '.join(found[:5])}" + f" and {len(found) - 5:,} more" * (len(found) > 5)
        for what, found in (
            ("Counts are missing for", missing),
            ("The job has no circuit", foreign),
        )
        if found
    ]
    if problems:
        raise InputError(". ".join(problems) + ".")
    return counts
