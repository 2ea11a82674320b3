"""One model's results laid side by side, averaged over the seeds."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from qhw.study.interface import Score
from qhw.study.results import CLASSICAL, IDEAL, Row


class Place(NamedTuple):
    """A device and noise scale, the ideal run, or (by its name) a baseline."""

    name: str
    noise_scale: float = 0.0

    def __str__(self) -> str:
        return self.name if self.noise_scale in (0, 1) else f"{self.name} ×{self.noise_scale:g}"


class Comparison:
    """
    Attributes:
        shots: The shot counts that ran.
        devices: Their names.
        baselines: The places of the classical results.
    """

    def __init__(self, rows: list[Row]) -> None:
        self._rows: dict[tuple[Place, int], list[Row]] = defaultdict(list)
        for row in rows:
            if not row.skipped:
                name = row.variant if row.device == CLASSICAL else row.device
                self._rows[Place(name, row.noise_scale), row.shots].append(row)
        self.shots = sorted({shots for _, shots in self._rows if shots})
        self.baselines = [place for place, shots in self._rows if not shots]
        self._noisy = list(dict.fromkeys(place for place, _ in self._rows if place.noise_scale))
        self.devices = list(dict.fromkeys(place.name for place in self._noisy))

    def places(self, device: str | None = None) -> list[Place]:
        """The ideal run, and then every noise scale of one device or of all."""
        return [Place(IDEAL), *(place for place in self._noisy if device in (None, place.name))]

    def headline(self) -> list[Place]:
        """The ideal run, and each device at the scale nearest to its calibration."""
        scales = (self.places(device)[1:] for device in self.devices)
        return [
            Place(IDEAL),
            *(min(p, key=lambda place: abs(place.noise_scale - 1)) for p in scales),
        ]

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
