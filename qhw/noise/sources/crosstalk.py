"""The conditional phase that builds up between coupled qubits."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from qhw.circuit.ops import Gate
from qhw.noise.channels import fsim
from qhw.noise.sources.source import Error, Source
from qhw.noise.timeline import Timeline

_RADIANS_PER_NS_AND_KHZ = 2e-6 * math.pi


@dataclass(frozen=True)
class Crosstalk(Source):
    """One frequency shift of |11⟩ on every coupled pair, at all times but during their own gate.

    Each gate acts at its start. A neighbour that is not in use stays in |0⟩ and adds nothing.
    """

    khz: float
    name = "coherent"
    coherent = True

    def between_gates(self, timeline: Timeline, strength: float) -> Iterator[tuple[int, Error]]:
        rate = _RADIANS_PER_NS_AND_KHZ * self.khz * strength
        pairs = timeline.device.pairs_among(timeline.qubits)
        pairs_of = defaultdict(list)
        for pair in pairs:
            for qubit in pair:
                pairs_of[qubit].append(pair)
        since = dict.fromkeys(pairs, 0.0)

        def built_up(among: Iterable[tuple[int, int]], now: float) -> list[Gate]:
            spans = {pair: now - since[pair] for pair in among if since[pair] < now}
            since.update(dict.fromkeys(spans, now))
            return [Gate(pair, fsim(0.0, rate * span)) for pair, span in spans.items()]

        for position, (op, record, start_ns, *_) in enumerate(timeline.events):
            if record is None:
                continue
            near = (pair for qubit in op.qubits for pair in pairs_of[qubit])
            yield from ((position, phase) for phase in built_up(near, start_ns))
            if len(op.qubits) == 2:
                since[min(op.qubits), max(op.qubits)] += record.duration_ns
        at_the_end = built_up(pairs, timeline.duration_ns)
        yield from ((len(timeline.events), phase) for phase in at_the_end)
