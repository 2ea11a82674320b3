"""Jobs that fit a device's limits, and their results put together again."""

import json
from collections import Counter
from dataclasses import replace
from functools import cache

import cirq
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import qhw
from qhw import hardware
from qhw.core.errors import InputError, LimitError
from qhw.device import Service
from qhw.hardware.splitting import split
from qhw.simulate import Request

a, b = cirq.LineQubit.range(2)


@cache
def _compiled():
    circuit = cirq.Circuit(cirq.rx(sympy.Symbol("t"))(a), cirq.X(b), cirq.measure(a, b))
    return qhw.compile(circuit, qhw.what_if_device("line", 2))


def limited(**limits):
    return _compiled().with_device(replace(_compiled().device, service=Service(**limits)))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([3, 50, 101, 400]), min_size=1, max_size=3),
    st.integers(1, 9),
    st.fixed_dictionaries(
        {"min_shots": st.integers(1, 10), "job_overhead_s": st.sampled_from([0, 2])},
        optional={
            "max_shots": st.integers(10, 200),
            "max_job_shots": st.integers(10, 900),
            "max_job_circuits": st.integers(1, 5),
            "max_job_seconds": st.floats(2.2, 5),
        },
    ),
)
def test_every_row_gets_its_shots_within_every_limit(shots, rows, limits):
    compiled = limited(repetition_delay_us=10_000, **limits)
    jobs, got = split([compiled] * len(shots), shots, rows), Counter()
    assert jobs.count == len(list(jobs))
    for job in jobs:
        [each], circuits = {part.shots for part in job}, sum(len(part.rows) for part in job)
        seconds = circuits * (each * (0.01 + compiled.duration_ns / 1e9) + 0.01)
        assert limits["min_shots"] <= each <= limits.get("max_shots", each)
        assert circuits <= limits.get("max_job_circuits", circuits)
        assert circuits * each <= limits.get("max_job_shots", np.inf)
        assert seconds + limits["job_overhead_s"] <= limits.get("max_job_seconds", np.inf)
        for part in job:
            got.update(dict.fromkeys(((part.circuit, row) for row in part.rows), each))
    assert got.keys() == {(k, row) for k in range(len(shots)) for row in range(rows)}
    for (circuit, _), count in got.items():
        assert count == shots[circuit] or shots[circuit] < count < shots[circuit] + 10


def test_jobs_are_as_few_as_the_limits_allow_and_are_counted_without_listing():
    compiled = limited(max_shots=5000, max_job_circuits=100)
    assert split([compiled] * 2, [10_000] * 2, 10**12).count == 4 * 10**10


def test_a_job_too_short_for_one_circuit_is_refused():
    with pytest.raises(LimitError, match="may take 1 s"):
        split([limited(max_job_seconds=1, repetition_delay_us=2e6)], [5], 1)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Three rows of 25 shots, as 13 and 12, two circuits to a job."""
    request = Request(limited(max_shots=20, max_job_circuits=2), None, {"t": [0, 1, 2]}, 25)
    folder = hardware.export_request(request, tmp_path_factory.mktemp("split") / "job")
    jobs = json.loads((folder / "job.json").read_text())["jobs"]
    slots = [[(row, p["shots"]) for p in parts for row in range(*p["rows"])] for parts in jobs]
    assert slots == [[(0, 13), (1, 13)], [(2, 13)], [(0, 12), (1, 12)], [(2, 12)]]
    return folder, slots


def shots_of(row, shots):
    """Each row's first part reads 1 in `row` shots, and its second in none."""
    ones = row * (shots == 13)
    return {"m": [[1, 1]] * ones + [[0, 1]] * (shots - ones)}


def test_reading_back_merges_the_parts_in_every_form(job, tmp_path):
    folder, slots = job
    by_job = [[shots_of(*slot) for slot in one] for one in slots]
    by_name = {f"circuit0-{row}": [shots_of(row, 13), shots_of(row, 12)] for row in range(3)}
    merged = [{"m": first["m"] + second["m"]} for first, second in by_name.values()]
    chances = [
        {"3": r / 13, "2": 1 - r / 13} if n == 13 else {"2": 1} for one in slots for r, n in one
    ]
    for index, results in enumerate(by_job):
        (tmp_path / f"job{5 * index}.json").write_text(json.dumps(results))
    assert _compiled().measured == (0, 1)
    for form in (by_job, by_name, merged, chances, tmp_path):
        found = hardware.measured_values(folder, form).value
        np.testing.assert_allclose(found, [[0, 1 - r / 25, 0, r / 25] for r in range(3)])


def test_a_missing_part_and_files_without_an_order_are_refused(job, tmp_path):
    folder, slots = job
    by_job = [[shots_of(*slot) for slot in one] for one in slots]
    for name, results in zip(("f3a", "9bc", "d0e", "77f"), by_job, strict=True):
        (tmp_path / f"{name}.json").write_text(json.dumps(results))
    thrice = {f"circuit0-{row}": [shots_of(0, 5)] * 3 for row in range(3)}
    for form, words in (
        (by_job[:-1], "6 parts, and there are counts for 5"),
        (tmp_path, "order of the folder's files"),
        (thrice, "circuit0-0 is run 2 times, and has 3 results"),
    ):
        with pytest.raises(InputError, match=words):
            hardware.measured_values(folder, form)


def test_circuits_with_equal_shots_share_a_job_and_a_flat_list_may_have_either_order(tmp_path):
    observables = [cirq.Z(a), cirq.X(a)]
    request = Request(limited(), observables, {"t": 1.0}, 300, "zne")
    folder = hardware.export_request(request, tmp_path / "job")
    manifest = json.loads((folder / "job.json").read_text())
    shots = {entry["name"]: entry["shots"] for entry in manifest["circuits"]}
    assert len(manifest["jobs"]) == len(set(shots.values())) == len(shots) / 2

    counts = {name: {"1": at, "0": shots[name] - at} for at, name in enumerate(shots)}
    by_job = [[counts[part["circuit"]] for part in job] for job in manifest["jobs"]]
    flat = [one for job in by_job for one in job]
    assert flat != list(counts.values())
    wanted = hardware.measured_values(folder, {f"{k}-0": v for k, v in counts.items()}, "cirq")
    for form in (by_job, flat, list(counts.values())):
        assert (hardware.measured_values(folder, form, "cirq").value == wanted.value).all()
    with pytest.raises(InputError, match="order cannot be told"):
        hardware.measured_values(folder, [{"0": 5}] * len(shots), "cirq")
