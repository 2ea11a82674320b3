"""The router and the placer, against replays, exhaustive searches and known optima."""

import itertools
from dataclasses import replace

import cirq
import numpy as np
import pytest
from helpers import assert_equivalent, device_with

import qhw
from qhw.compiler.chip import chip_of
from qhw.compiler.routing.embed import embed
from qhw.compiler.routing.lines import cheapest_line
from qhw.compiler.routing.route import Needs, Router, Swap, region_of
from qhw.core.errors import DoesNotFitError, InputError

q = cirq.LineQubit.range(8)


class Named(tuple):
    """A stand-in for a gate: its qubits and a number of its own."""

    qubits = property(lambda self: self[0])
    _make = classmethod(lambda cls, parts: cls(parts))


class Prices:
    swap_cost, move_cost = 3, 2

    def __init__(self, axes="--"):
        self.axes = axes

    def needs(self, op):
        return Needs(op.qubits, self.axes, 1, 1)


def region(size, edges):
    costs = np.full((size, size), np.inf)
    for a, b, *cost in edges:
        costs[a, b] = costs[b, a] = cost[0] if cost else 1.0
    return region_of(costs, 1.0)


def routed(pairs, size, edges, width, axes="--"):
    ops = [Named((tuple(qubits), number)) for number, qubits in enumerate(pairs)]
    router = Router(ops, size, 0, Prices(axes), 0.0)
    rng = np.random.default_rng(0)
    routing = router.route(region(size, edges), np.arange(size)[None], width, rng)
    return routing, router.routed_ops(routing)


def line(size):
    return list(itertools.pairwise(range(size)))


@pytest.mark.parametrize("width", [1, 8])
@pytest.mark.parametrize("seed", range(5))
def test_every_gate_runs_once_in_order_on_its_own_wires_and_on_a_coupler(seed, width):
    rng, edges = np.random.default_rng(seed), [*line(6), (1, 4)]
    gates = [tuple(rng.permutation(6)[: rng.integers(1, 3)].tolist()) for _ in range(40)]
    routing, ops = routed(gates, 6, edges, width)
    wire_at, ran = list(range(6)), []
    for op in ops:
        assert len(op.qubits) == 1 or tuple(sorted(op.qubits)) in edges
        if isinstance(op, Swap):
            a, b = op.qubits
            wire_at[a], wire_at[b] = wire_at[b], wire_at[a]
        else:
            assert tuple(wire_at[site] for site in op.qubits) == gates[op[1]]
            ran.append(op[1])
    for wire in range(6):
        on_wire = [number for number, gate in enumerate(gates) if wire in gate]
        assert [number for number in ran if wire in gates[number]] == on_wire
    assert [wire_at[site] for site in routing.end] == list(range(6))


def fewest_swaps(pairs, size):
    """By breadth-first search over all arrangements of a line, with the gates in their order."""
    states = {(tuple(range(size)), 0)}
    for swaps in itertools.count():
        following = set()
        for order, done in states:
            while done < len(pairs) and abs(np.subtract(*map(order.index, pairs[done]))) == 1:
                done += 1
            if done == len(pairs):
                return swaps
            for at in range(size - 1):
                following.add(((*order[:at], order[at + 1], order[at], *order[at + 2 :]), done))
        states = following


def test_the_search_is_within_a_twentieth_of_the_fewest_swaps():
    found = best = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        pairs = [rng.permutation(5)[:2].tolist() for _ in range(14)]
        found += len(routed(pairs, 5, line(5), 32)[0].swaps)
        best += fewest_swaps(pairs, 5)
    assert found <= 1.05 * best


def test_commuting_gates_run_in_the_cheapest_order():
    pairs = [(0, 4), (0, 1), (0, 3), (0, 2)]
    assert len(routed(pairs, 5, line(5), 16, "zz")[0].swaps) == 3


@pytest.mark.parametrize("width", [1, 8])
@pytest.mark.parametrize("bad", [1, 3])
def test_swaps_go_around_bad_couplers(bad, width):
    ring = [(a, b, 10.0 if bad in (a, b) else 1.0) for a, b in [*line(4), (0, 3)]]
    _, ops = routed([(0, 2)], 4, ring, width)
    assert all(bad not in op.qubits for op in ops)


@pytest.mark.parametrize("seed", range(3))
def test_embedding_finds_the_cheapest_of_all_places(seed):
    rng, chip = np.random.default_rng(seed), chip_of(qhw.load_device("iqm-garnet"), 3)
    gates = np.array([[0, 5, 0], [5, 0, 1], [0, 1, 0]], float)
    site_cost = rng.uniform(0, 0.02, (3, len(chip.ids)))

    def cost(sites):
        links = 5 * chip.link_cost[sites[0], sites[1]] + chip.link_cost[sites[1], sites[2]]
        return links + site_cost[range(3), sites].sum()

    least = min(map(cost, itertools.permutations(range(len(chip.ids)), 3)))
    assert cost(tuple(embed(chip, gates, site_cost, rng)[1])) == pytest.approx(least)


def with_qubits(device, ids, **figures):
    qubits = (replace(qubit, **figures) if qubit.id in ids else qubit for qubit in device.qubits)
    return replace(device, qubits=tuple(qubits))


def test_a_badly_read_qubit_goes_to_the_wire_that_is_not_read():
    circuit = cirq.Circuit(cirq.H(q[0]), cirq.CNOT(*q[:2]), cirq.measure(q[0]))
    for bad in (0, 1):
        device = with_qubits(device_with("cz", qubits=2), [bad], readout_1_to_0=0.3)
        assert qhw.compile(circuit, device).measured == (1 - bad,)


def test_a_qubit_that_waits_goes_where_it_decays_least():
    circuit = cirq.Circuit(cirq.X(q[0]), cirq.wait(q[0], micros=10))
    for good in (1, 3):
        device = with_qubits(device_with("cz", t1_us=100), [good], t1_us=1000, t2_us=1000)
        device = with_qubits(device, [good], readout_1_to_0=0.012)
        assert qhw.compile(circuit, device).touched == (good,)


def test_a_routed_circuit_goes_to_the_good_couplers():
    device = device_with("cz", qubits=12, two_qubit_error=0.03)
    couplers = (replace(c, pauli_error=0.001) if min(c.qubits) >= 8 else c for c in device.couplers)
    circuit = cirq.Circuit(
        [cirq.FSimGate(0.3, 0.4)(*pair), cirq.H(pair[0])]
        for pair in [*itertools.combinations(q[:4], 2)] * 2
    )
    compiled = qhw.compile(circuit, replace(device, couplers=tuple(couplers)))
    assert compiled.swaps
    assert compiled.touched == (8, 9, 10, 11)
    assert_equivalent(circuit, compiled)


def test_a_huge_all_to_all_device_gives_its_best_qubits_without_listing_its_pairs():
    best = (7, 2500, 4999)
    device = with_qubits(qhw.what_if_device("all-to-all", 5000), best, readout_1_to_0=0)
    ghz = cirq.Circuit(cirq.H(q[0]), cirq.CNOT(*q[:2]), cirq.CNOT(*q[1:3]))
    assert qhw.compile(ghz, device).touched == best
    assert qhw.compile(ghz, device, layout=[4000, 3000, 5]).start == (4000, 3000, 5)
    assert "live_pairs" not in vars(device)


def test_spare_qubits_bound_a_layout_too():
    circuit, device = cirq.Circuit(cirq.CZ(*q[:2])), device_with("cz")
    assert len(qhw.compile(circuit, device, layout=[0, 3], spare_qubits=2).touched) == 4
    with pytest.raises(DoesNotFitError, match="spare_qubits"):
        qhw.compile(circuit, device, layout=[0, 3], spare_qubits=1)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"as_is": True, "seed": 0}, "seed"),
        ({"as_is": True, "spare_qubits": 1}, "spare_qubits"),
        ({"as_is": True, "layout": [0]}, "layout"),
        ({"as_is": True, "blocks": True}, "blocks"),
        ({"layout": {q[0]: 0, q[1]: 1}}, "which the circuit lacks"),
        ({"layout": 3}, "layout"),
        ({"layuot": [0]}, "layuot"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused_by_name(options, name):
    with pytest.raises(InputError, match=name):
        qhw.check(cirq.Circuit(cirq.X(q[0])), "ibm-manila", **options)


def test_commuting_gates_do_not_pass_a_gate_between_them():
    _, ops = routed([(0, 3), (0,), (0, 1)], 4, line(4), 8, "zz")
    assert [op[1] for op in ops if not isinstance(op, Swap)] == [0, 1, 2]


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("size", [12, 60])
def test_a_line_is_whole_and_never_crosses_itself(size, closed):
    chip, rng = chip_of(qhw.load_device("ibm-kingston"), size), np.random.default_rng(size)
    sites = cheapest_line(chip, np.ones(size), np.tile(chip.readout_cost, (size, 1)), closed, rng)
    assert len(set(sites)) == len(sites) == size
    assert all(chip.linked[pair] for pair in itertools.pairwise(sites + sites[:1] * closed))


def test_a_ring_that_nearly_fits_needs_few_swaps():
    ring = cirq.LineQubit.range(41)  # loops on this chip have 40 qubits, or 44
    layer = [[cirq.ry(0.3)(ring[at]), cirq.CNOT(ring[at - 1], ring[at])] for at in range(41)]
    assert qhw.compile(cirq.Circuit(layer * 2), "ibm-kingston").two_qubit_count < 1.25 * 82


def test_the_centre_of_a_star_walks_past_the_others():
    centre, *others = cirq.LineQubit.range(30)
    star = cirq.Circuit(cirq.CNOT(other, centre) for other in others)
    assert qhw.compile(star, "ibm-kingston").two_qubit_count <= 2 * len(others)
