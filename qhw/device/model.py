"""A chip and its calibration. Every gate error is a Pauli error that includes decoherence."""

import datetime
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from importlib import import_module
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from qhw.core import limits
from qhw.core.errors import InputError
from qhw.core.records import STRICT_KEYS
from qhw.device.service import Clock, Service
from qhw.device.trust import NoiseRange, Uncertainty

if TYPE_CHECKING:
    import cirq

Probability = Annotated[float, Field(ge=0, le=1)]
Duration = Annotated[float, Field(ge=0)]
Lifetime = Annotated[float, Field(gt=0)]

OneQubitGate = Literal["sx", "x", "rx90", "rx180", "gpi2", "gpi", "phased_x", "phased_xz"]
TwoQubitGate = Literal["cz", "cx", "ecr", "iswap", "sqrt_iswap", "syc", "zz"]

ONE_QUBIT_GATE_SETS = (
    ("sx", "x"),
    ("rx90", "rx180"),
    ("gpi2", "gpi"),
    ("phased_x",),
    ("phased_xz",),
)
"""A pulse of 90 degrees and one of 180, or one pulse of any angle. Z rotations are always free."""

_WORST_RZZ = 0.9  # short of keeping nothing, however far its cz has drifted

DIRECTED_GATES = frozenset({"cx", "ecr"})
ECHOED_GATES = DIRECTED_GATES
"""Cross-resonance gates flip their control half way, and keep their target turning."""


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Qubit:
    """One physical qubit.

    Attributes:
        id: The vendor's number for it. IQM's QB1, which is Braket's $1, has the id 1.
        position: Row and column on the chip's map.
        t1_us, t2_us: Of the decay that no echo undoes; None means no such decay.
        pauli_error, duration_ns: Of one pulse.
        readout_0_to_1, readout_1_to_0: The chance of reading the other value.
        detuning_khz: How far its frequency is above the one that its pulses assume.
        jitter_khz: The standard deviation of that from shot to shot. It is what makes a Ramsey
            decay faster than T2.
        over_rotation: The fraction by which each pulse turns too far.
        dead: The compiler does not use it.
    """

    id: Annotated[int, Field(ge=0)]
    position: tuple[int, int] | None = None
    t1_us: Lifetime | None
    t2_us: Lifetime | None
    pauli_error: Probability
    duration_ns: Duration
    readout_0_to_1: Probability
    readout_1_to_0: Probability
    detuning_khz: float = 0.0
    jitter_khz: Annotated[float, Field(ge=0)] = 0.0
    over_rotation: float = 0.0
    dead: bool = False

    def __post_init__(self) -> None:
        if self.t1_us and (self.t2_us is None or self.t2_us > 2 * self.t1_us * (1 + 1e-9)):
            raise InputError(f"qubit {self.id}: t2_us must be at most twice t1_us")
        if not self.dead and self.readout_0_to_1 + self.readout_1_to_0 >= 1:
            raise InputError(f'qubit {self.id}: its readout tells nothing; mark it "dead": true')
        if not self.dead and self.pauli_error >= 3 / 4:
            raise InputError(f'qubit {self.id}: its gate keeps nothing; mark it "dead": true')

    @property
    def readout_error(self) -> float:
        return (self.readout_0_to_1 + self.readout_1_to_0) / 2


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Coupler:
    """One calibrated two-qubit gate.

    Attributes:
        qubits: The pair, control first. Only `cx` and `ecr` have a direction. "all" stands for
            every pair, as in an ion trap.
        theta_error, phi_error: The calibrated offsets of its swap angle and conditional phase.
        phase_errors: The Z rotations that follow it on its two qubits, in radians.
        zz_khz: The shift of the pair's |11⟩ while it is off, with its sign.
        zero_angle_share: For `zz`, its error at no angle as a share of that at a quarter turn.
        rzz_error_ratio, rzz_ns: If the pair also runs IBM's fractional `rzz`: its error as a multiple
            of this gate's, with which it drifts, and its duration.
        dead: The compiler does not use it.
    """

    qubits: tuple[int, int] | Literal["all"]
    gate: TwoQubitGate
    pauli_error: Probability
    duration_ns: Duration
    theta_error: float = 0.0
    phi_error: float = 0.0
    phase_errors: tuple[float, float] = (0.0, 0.0)
    zz_khz: float = 0.0
    zero_angle_share: Probability = 1.0
    rzz_error_ratio: Annotated[float, Field(ge=0)] | None = None
    rzz_ns: Duration = 0.0
    dead: bool = False

    def __post_init__(self) -> None:
        if not self.dead and self.pauli_error >= 15 / 16:
            raise InputError(f'coupler {self.qubits}: its gate keeps nothing; mark it "dead": true')
        if self.zero_angle_share < 1 and self.gate != "zz":
            raise InputError(f"coupler {self.qubits}: only a zz gate has a zero_angle_share")
        if self.rzz_error_ratio is None and self.rzz_ns:
            raise InputError(f"coupler {self.qubits}: rzz_ns needs an rzz_error_ratio")
        if self.rzz_error_ratio is not None and (self.gate != "cz" or self.qubits == "all"):
            raise InputError(f"coupler {self.qubits}: only the cz of one pair has an rzz beside it")
        if self.qubits == "all" and (self.zz_khz or any(self.phase_errors)):
            raise InputError('zz_khz and phase_errors belong to one pair, not to "all"')


@dataclass(frozen=True, kw_only=True, config=STRICT_KEYS)
class Device:
    """A chip on the day of its calibration.

    Attributes:
        source: Where the figures come from.
        date: When they were measured; None if unknown, or for a what-if device.
        qubit_type: Whether circuits name its qubits `cirq.LineQubit(id)` or
            `cirq.GridQubit(*position)`.
        readout_ns: How long a measurement takes.
        reset_ns: How long a reset in the middle of a circuit takes; None if the chip has none.
        feedback_ns: From the end of a measurement to a gate that it conditions; None if the chip
            has no conditioned gates. With either figure, it can measure before a circuit's end.
        transport_error: In an ion trap, the Pauli error on each qubit of a two-qubit gate from
            bringing the ions together.
        layered_error: The Pauli error of each two-qubit gate in a benchmark of whole layers. No
            gate that runs at the same time as another does better than that.
        scheduling: Whether its control system runs each gate as "late" or as "early" as possible,
            or in "moments", each of which ends before the next starts.
        clock: The grid of its control system, if that is known.
        service: The pauses, limits and prices of its jobs.
        noise_range: Where real runs fell; None if the figures are to be taken as they stand.
        uncertainties: Of the figures that were fitted to runs.
        assumptions: Every figure that was not measured as given here.
        assumed: For a chip that has drifted, the calibration that is believed to hold. Mitigations
            work from that.
    """

    name: Annotated[str, Field(min_length=1)]
    source: str
    date: datetime.date | None
    error_convention: Literal["pauli"] = "pauli"
    qubit_type: Literal["line", "grid"] = "line"
    one_qubit_gates: tuple[OneQubitGate, ...]
    readout_ns: Duration
    reset_ns: Duration | None = None
    feedback_ns: Duration | None = None
    transport_error: Annotated[float, Field(ge=0, lt=0.75)] = 0.0
    layered_error: Annotated[float, Field(ge=0, lt=15 / 16)] = 0.0
    scheduling: Literal["late", "early", "moments"] = "late"
    clock: Clock | None = None
    service: Service = Service()
    noise_range: NoiseRange | None = None
    assumptions: tuple[str, ...] = ()
    qubits: Annotated[tuple[Qubit, ...], Field(min_length=1, max_length=limits.DEVICE_QUBITS)]
    couplers: tuple[Coupler, ...]
    uncertainties: tuple[Uncertainty, ...] = ()
    assumed: "Device | None" = None

    def __post_init__(self) -> None:
        if self.one_qubit_gates not in ONE_QUBIT_GATE_SETS:
            choices = " or ".join(str(list(gates)) for gates in ONE_QUBIT_GATE_SETS)
            raise InputError(f"one_qubit_gates must be {choices}")
        _require_unique("qubit", [qubit.id for qubit in self.qubits])
        if self.assumed is not None and self.assumed.qubit.keys() != self.qubit.keys():
            raise InputError("assumed must be a calibration of the same qubits")
        if self.qubit_type == "grid":
            if any(qubit.position is None for qubit in self.qubits):
                raise InputError('every qubit of a "grid" device needs a position')
            _require_unique("position", [qubit.position for qubit in self.qubits])
        for coupler in self.couplers:
            pair = coupler.qubits
            if pair != "all" and (pair[0] == pair[1] or not set(pair) <= self.qubit.keys()):
                raise InputError(f"coupler {pair} must join two different qubits of the device")
        _require_unique("coupler", [_key(c.gate, c.qubits) for c in self.couplers])
        for coupler in self.couplers:
            if coupler.zz_khz and coupler.zz_khz != self.zz_khz[_ordered(coupler.qubits)]:
                raise InputError(
                    f"the couplers of {coupler.qubits} differ in zz_khz; give one value"
                )

    def __hash__(self) -> int:
        return hash((self.name, self.date, self.qubits[0], self.qubits[-1]))  # quick, for caches

    def __repr__(self) -> str:
        return f"<Device {self.name}: {len(self.qubits)} qubits, calibrated {self.date}>"

    def _repr_html_(self) -> str:
        return import_module("qhw.device.display").device_view(self)  # which imports this module

    @cached_property
    def qubit(self) -> dict[int, Qubit]:
        """The qubits by id."""
        return {qubit.id: qubit for qubit in self.qubits}

    @cached_property
    def live_qubits(self) -> tuple[int, ...]:
        return tuple(qubit.id for qubit in self.qubits if not qubit.dead)

    @cached_property
    def two_qubit_gates(self) -> tuple[str, ...]:
        return tuple(sorted({coupler.gate for coupler in self.couplers}))

    @cached_property
    def live_pairs(self) -> tuple[tuple[int, int], ...]:
        """Each pair of qubits that has a live coupler, the lower id first."""
        return self.pairs_among(self.live_qubits)

    def pairs_among(self, qubits: Iterable[int]) -> tuple[tuple[int, int], ...]:
        """Those of `live_pairs` within these qubits. A large all-to-all device has millions more."""
        among = set(filter(self.is_live, qubits))
        if self.is_all_to_all:
            return tuple(combinations(sorted(among), 2))
        listed = (pair for _, pair in self._live_couplers if among.issuperset(pair))
        return tuple(sorted({(min(pair), max(pair)) for pair in listed}))

    @cached_property
    def zz_khz(self) -> dict[tuple[int, int], float]:
        """The static shift of each pair that has one, the lower id first. A dead coupler's counts."""
        shifted = (c for c in self.couplers if c.zz_khz and c.qubits != "all")
        return {_ordered(coupler.qubits): coupler.zz_khz for coupler in shifted}

    @cached_property
    def is_all_to_all(self) -> bool:
        return any(qubits == "all" for _, qubits in self._live_couplers)

    def coupler(self, gate: str, pair: tuple[int, ...]) -> Coupler | None:
        """The live coupler that runs `gate` on the qubits of `pair`, in that order."""
        if not self.is_live(*pair):
            return None
        key, live = _key(gate, pair), self._live_couplers
        return live.get(key) or live.get((gate, "all")) or self._fractional_couplers.get(key)

    @property
    def has_fractional_gates(self) -> bool:
        """Whether it runs IBM's `rx` and `rzz`. An `rx` has the error and duration of any pulse."""
        return bool(self._fractional_couplers)

    def couplers_between(self, a: int, b: int) -> list[tuple[tuple[int, int], Coupler]]:
        """Every live way to run a gate on two qubits: their order, and the coupler."""
        return [
            (pair, coupler)
            for gate in self.two_qubit_gates
            for pair in ((a, b), (b, a))
            if (coupler := self.coupler(gate, pair))
        ]

    def is_live(self, *qubits: int) -> bool:
        return all(q in self.qubit and not self.qubit[q].dead for q in qubits)

    def to_cirq(self) -> "cirq.Device":
        """A `cirq.Device` that accepts exactly the native gates on live qubits and couplers."""
        from qhw.circuit.cirq_device import CirqDevice

        return CirqDevice(self)

    def label(self, qubit: int) -> str:
        """How the vendor writes a qubit: its number, or its row and column."""
        position = self.qubit[qubit].position
        return (
            f"{position[0]}_{position[1]}" if position and self.qubit_type == "grid" else str(qubit)
        )

    @cached_property
    def _fractional_couplers(self) -> dict[tuple[str, Any], Coupler]:
        return {
            ("zz", pair): Coupler(
                qubits=pair,
                gate="zz",
                pauli_error=min(cz.pauli_error * cz.rzz_error_ratio, _WORST_RZZ),
                duration_ns=cz.rzz_ns,
                zz_khz=cz.zz_khz,
            )
            for (_, pair), cz in self._live_couplers.items()
            if cz.rzz_error_ratio is not None and "zz" not in self.two_qubit_gates
        }

    @cached_property
    def _live_couplers(self) -> dict[tuple[str, Any], Coupler]:
        return {
            _key(c.gate, c.qubits): c
            for c in self.couplers
            if not c.dead and (c.qubits == "all" or self.is_live(*c.qubits))
        }


def _ordered(pair: Any) -> tuple[int, int]:
    return min(pair), max(pair)


def _key(gate: str, qubits: Any) -> tuple[str, Any]:
    return gate, qubits if qubits == "all" or gate in DIRECTED_GATES else tuple(sorted(qubits))


def _require_unique(kind: str, keys: list[Any]) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            raise InputError(f"{kind} {key} is listed {count} times; keep one")
