"""The range of noise within which real runs of each family of chips fell. docs/noise.md has the method."""

from collections import Counter
from collections.abc import Iterable

from qhw.device.trust import NoiseRange

UNCHECKED = NoiseRange(
    low=0.5,
    high=3.1,
    source="No runs of this family have been checked, so this is the widest range.",
)
FALCON = NoiseRange(
    low=UNCHECKED.low,
    high=UNCHECKED.high,
    source="200 runs on ibm_algiers (Liao et al.) were checked only against a calibration of eight "
    "months later, so this is the widest range.",
)
EAGLE = NoiseRange(
    low=0.75, high=1.15, source="Four in five of the runs on ibm_osaka in 2024 fell within it."
)
HERON = NoiseRange(
    low=0.7, high=1.9, source="Four in five of the runs on ibm_marrakesh in 2026 fell within it."
)
IQM = NoiseRange(
    low=0.55,
    high=2.5,
    source="Four in five of the runs on IQM Garnet in 2026 fell within it, on 4 qubits and on 8.",
)
H2 = NoiseRange(
    low=0.9,
    high=1.15,
    source="Quantinuum's published mirror circuits on H2-1 in 2023 fell within it, at four depths.",
)


def of_ibm(gates: set[str], pairs: Iterable[Iterable[int]], *, has_zz: bool) -> NoiseRange:
    """Each generation has its own gate, but Nighthawk, which has a square lattice, shares Heron's.

    Eagle's range holds only with its static ZZ, which is half of its error.
    """
    neighbours = Counter(qubit for pair in pairs for qubit in pair)
    if gates == {"cx"}:
        return FALCON
    if gates == {"ecr"} and has_zz:
        return EAGLE
    return HERON if gates == {"cz"} and max(neighbours.values()) <= 3 else UNCHECKED
