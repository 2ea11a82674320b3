"""Fits devices to a few real runs, and scores them on others: python fit_real_runs.py RUNS [SET...]

RUNS is a folder as for replay.py. The sets that are named below have their own splits, for which a
case's "name" is LAYOUT_STATE_stepsN or ends so. Any other set is split at random.
"""

import sys
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from replay import LEAST_SIGNAL, Run, load_runs

import qhw
from qhw.device import NoiseRange

SPLITS = 4
Splits = Iterator[tuple[list[Run], list[Run]]]


def steps(run: Run) -> int:
    return int(run.case["name"].rpartition("steps")[2])


def at_random(runs: list[Run], rng: np.random.Generator) -> Splits:
    """20 runs, or half of a small set; tested on all the others."""
    for _ in range(SPLITS):
        shuffled, count = [runs[at] for at in rng.permutation(len(runs))], min(20, len(runs) // 2)
        yield shuffled[:count], shuffled[count:]


def shallow_at_random(runs: list[Run], rng: np.random.Generator) -> Splits:
    """30 runs of up to 3 Trotter steps; tested on all deeper ones."""
    shallow, deep = (
        [run for run in runs if steps(run) <= 3],
        [run for run in runs if steps(run) > 3],
    )
    for _ in range(SPLITS):
        yield [shallow[at] for at in rng.permutation(len(shallow))[:30]], deep


def two_states(runs: list[Run], rng: np.random.Generator) -> Splits:
    """Up to 6 steps from each two initial states; tested on deeper runs from the other states."""

    def state(run: Run) -> str:
        return run.case["name"].split("_")[1]

    for chosen in combinations(sorted(set(map(state, runs))), 2):
        yield (
            [run for run in runs if state(run) in chosen and steps(run) <= 6],
            [run for run in runs if state(run) not in chosen and steps(run) > 6],
        )


def each_day(runs: list[Run], rng: np.random.Generator) -> Splits:
    """A day's runs of up to 4 steps; tested on its deeper ones."""
    for day in dict.fromkeys(run.case["calibration"] for run in runs):
        own = [run for run in runs if run.case["calibration"] == day]
        yield [run for run in own if steps(run) <= 4], [run for run in own if steps(run) > 4]


SPLIT_OF = {
    "ibm-algiers-2023": shallow_at_random,
    "ibm-marrakesh-2026-05": two_states,
    "iqm-garnet-2026-07": each_day,
}


def pairs(runs: list[Run]) -> list[tuple[qhw.Compiled, object]]:
    return [(run.compiled, run.case.get("counts") or run.case["z"]) for run in runs]


def share_within(found: qhw.hardware.RunsComparison, scales: NoiseRange) -> float:
    """Of the runs with a signal, taking it to fall exponentially with the noise's scale."""
    size, predicted, measured, _ = np.array([run.signal for run in found.runs]).T
    telling = (size > LEAST_SIGNAL) & (predicted > LEAST_SIGNAL)
    least, most = predicted[telling] ** scales.high, predicted[telling] ** scales.low
    return float(np.mean((least <= measured[telling]) & (measured[telling] <= most)))


def scores(folder: Path) -> Iterator[dict[str, float]]:
    runs = load_runs(folder)
    order = runs[0].case.get("bit_order")
    unfitted = qhw.hardware.compare_runs(pairs(runs), bit_order=order).runs
    before = {id(run): row.distance for run, row in zip(runs, unfitted, strict=True)}
    for train, test in SPLIT_OF.get(folder.name, at_random)(runs, np.random.default_rng(0)):
        device = qhw.fit_device(train[0].compiled.device, pairs(train), order)
        after = qhw.hardware.compare_runs(pairs(test), device, order)
        yield {
            "fitted to": len(train),
            "tested on": len(test),
            "calibration": float(np.mean([before[id(run)] for run in test])),
            "fitted": after.mean(),
            "shot noise": after.mean("shot_noise"),
            "highest scale": device.noise_range.high,
            "within the range": share_within(after, device.noise_range),
        }


if __name__ == "__main__":
    sets = sorted(file.parent for file in Path(*sys.argv[1:2]).glob("*/cases.json"))
    if len(sys.argv) < 2 or not sets or not {one.name for one in sets} >= set(sys.argv[2:]):
        sys.exit(__doc__)
    for folder in (one for one in sets if one.name in sys.argv[2:] or not sys.argv[2:]):
        table = pd.DataFrame(scores(folder))
        table.loc["mean"] = table.mean()
        print(f"\n{folder.name}\n{table.round(4).to_string()}", flush=True)
