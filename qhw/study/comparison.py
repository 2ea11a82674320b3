"""One model's results laid side by side, averaged over the seeds."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from qhw.adapters.interface import Score
from qhw.study.records import CHANCE, IDEAL, Entry, Row
from qhw.study.titles import control_title, mitigation_title, source_title


class Place(NamedTuple):
    """A device and noise scale, the ideal run, chance, or (by its name) a baseline."""

    name: str
    noise_scale: float = 0.0
    without: str = ""
    mitigation: str = "none"
    noise: str = ""

    def __str__(self) -> str:
        parts = [self.name if self.noise_scale in (0, 1) else f"{self.name} ×{self.noise_scale:g}"]
        parts += [self.noise] if self.noise else []
        parts += [f"without {self.without}"] if self.without else []
        return ", ".join(parts + [self.mitigation] * (self.mitigation != "none"))

    def title(self, entry: Entry) -> str:
        """As tables and figures name it."""
        if not self.noise_scale:
            return control_title(entry, self.name)
        without = " and ".join(map(source_title, self.without.split("+")))
        return str(self._replace(without=without, mitigation=mitigation_title(self.mitigation)))

    def at(self, noise_scale: float) -> "Place":
        return self._replace(noise_scale=noise_scale)


class Comparison:
    """
    Attributes:
        shots: The shot counts that ran.
        baselines: The places of the classical results.
        noisy: Every place on a device.
    """

    def __init__(self, rows: list[Row]) -> None:
        self._rows: dict[tuple[Place, int], list[Row]] = defaultdict(list)
        for row in rows:
            if not (row.skipped or row.failed):
                name = row.device if row.shots else row.variant
                place = Place(name, row.noise_scale, row.without, row.mitigation, row.noise)
                if all(known.seed != row.seed for known in self._rows[place, row.shots]):
                    self._rows[place, row.shots].append(row)
        self.shots = sorted({shots for _, shots in self._rows if shots})
        self.baselines = [place for place, shots in self._rows if not shots]
        self.noisy = list(dict.fromkeys(place for place, _ in self._rows if place.noise_scale))

    def curve(self, place: Place) -> list[Place]:
        """The ideal run, and then this place at every noise scale."""
        return [Place(IDEAL), *sorted(p for p in self.noisy if p.at(1) == place.at(1))]

    def calibrated(self) -> list[Place]:
        """Every place at the scale that is nearest to the calibration."""
        scale = min(
            (place.noise_scale for place in self.noisy), key=lambda s: abs(s - 1), default=1
        )
        return [place for place in self.noisy if place.noise_scale == scale]

    def headline(self) -> list[Place]:
        """The ideal run, and each device under each whole noise, without mitigation."""
        whole = (p for p in self.calibrated() if not p.without and p.mitigation == "none")
        return [Place(IDEAL), *whole]

    def rows(self, place: Place, shots: int = 0) -> list[Row]:
        """One for each seed."""
        return self._rows.get((place, shots), [])

    def first(self, place: Place, shots: int = 0) -> Row | None:
        """The row of the first seed."""
        return next(iter(self._rows.get((place, shots), ())), None)

    def score(self, metric: str, place: Place, shots: int = 0) -> Score | None:
        """With several seeds, the error is from their scatter, but no less than from their own."""
        found = [r.scores[metric] for r in self._rows.get((place, shots), ()) if metric in r.scores]
        if len(found) <= 1:
            return next(iter(found), None)
        values, errors = np.array(found).T
        variance = max(values.var(ddof=1), (errors**2).mean())
        return Score(float(values.mean()), float(np.sqrt(variance / len(found))))


def formatted(score: Score | None) -> str:
    if score is None:
        return "–"
    digits = 1 if abs(score.value) >= 10 else 3
    error = f"{score.stderr:.{digits}f}"
    return f"{score.value:.{digits}f}" + (f" ± {error}" if float(error) else "")


def score_table(entry: Entry, comparison: Comparison, places: list[Place]) -> pd.DataFrame:
    """A row for each of the places at each shot count and for each reference; a column a metric."""
    keys = [
        (place, shots)
        for shots in comparison.shots
        for place in [*places, Place(CHANCE)]
        if comparison.rows(place, shots)
    ]
    return pd.DataFrame(
        [
            [
                place.title(entry),
                f"{shots:,}" if shots else "",
                *(formatted(comparison.score(m, place, shots)) for m in entry.metrics),
            ]
            for place, shots in keys + [(baseline, 0) for baseline in comparison.baselines]
        ],
        columns=["Run", "Shots", *(metric.title for metric in entry.metrics.values())],
    )
