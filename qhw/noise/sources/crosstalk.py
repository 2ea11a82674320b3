"""The conditional phase that builds up between coupled qubits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from qhw.circuit.angles import Angle
from qhw.circuit.ops import Gate, Reset, Rotation
from qhw.device import ECHOED_GATES, RADIANS_PER_NS_AND_KHZ, Device
from qhw.noise.channels import fsim
from qhw.noise.sources.source import Error, Source
from qhw.noise.timeline import Timeline

Pair = tuple[int, int]


@dataclass(frozen=True)
class StaticZZ(Source):
    """Each coupler's calibrated shift of |11⟩, which an echoed gate cancels on its own qubits."""

    name = "zz"
    coherent = True

    def acts_on(self, device: Device, qubits: tuple[int, ...]) -> bool:
        return bool(_shifts_khz(device, qubits))

    def between_gates(self, timeline: Timeline, strength: float) -> Iterator[tuple[int, Error]]:
        shifts = _shifts_khz(timeline.device, timeline.qubits)
        return _phases(timeline, {p: strength * khz for p, khz in shifts.items()}, ECHOED_GATES)


@dataclass(frozen=True)
class Crosstalk(Source):
    """One more shift on every coupled pair, with no echo."""

    khz: float
    name = "coherent"
    coherent = True

    def between_gates(self, timeline: Timeline, strength: float) -> Iterator[tuple[int, Error]]:
        pairs = timeline.device.pairs_among(timeline.qubits)
        return _phases(timeline, dict.fromkeys(pairs, strength * self.khz), frozenset())


def _shifts_khz(device: Device, qubits: tuple[int, ...]) -> dict[Pair, float]:
    in_use = set(qubits)
    return {pair: khz for pair, khz in device.zz_khz.items() if in_use.issuperset(pair)}


def _phases(
    timeline: Timeline, khz: Mapping[Pair, float], echoed: frozenset[str]
) -> Iterator[tuple[int, Error]]:
    """Each gate acts at its start, and a pair's own gate is calibrated with its shift in it.

    A qubit that has had no gate is in |0⟩, and adds nothing. One in an echoed gate spends half of
    that time in each state, so its neighbour sees half of the shift, whatever that state was.
    """
    pairs_of: dict[int, list[Pair]] = defaultdict(list)
    for pair in khz:
        for qubit in pair:
            pairs_of[qubit].append(pair)
    since, echoed_until = dict.fromkeys(khz, 0.0), dict[int, float]()

    def built_up(pair: Pair, now: float) -> Iterator[Error]:
        start, rate = since[pair], RADIANS_PER_NS_AND_KHZ * khz[pair]
        since[pair] = max(start, now)
        if now <= start or not echoed_until.keys() >= set(pair):
            return
        (first_free, spectator), (both_free, _) = sorted(
            (min(max(echoed_until[qubit], start), now), qubit) for qubit in pair
        )
        if both_free > first_free:
            yield Rotation((spectator,), "Z", Angle(-rate / 2 * (both_free - first_free)))
        if now > both_free:
            yield Gate(pair, fsim(0.0, rate * (now - both_free)))

    for position, (op, record, start_ns, *_) in enumerate(timeline.events):
        if record is None and not isinstance(op, Reset):
            continue
        for qubit in op.qubits:
            for pair in pairs_of[qubit]:
                yield from ((position, error) for error in built_up(pair, start_ns))
        if record is None:
            continue
        is_echoed = getattr(op, "name", None) in echoed
        echoed_until.update(dict.fromkeys(op.qubits, start_ns + is_echoed * record.duration_ns))
        if (own := (min(op.qubits), max(op.qubits))) in since:
            since[own] += record.duration_ns
    for pair in khz:
        yield from ((len(timeline.events), e) for e in built_up(pair, timeline.duration_ns))
