"""Both rules against integer models written here."""

import numpy as np
import pytest
from image_pairs import BRAIN, CROP, shared_pair
from scipy import ndimage

import qhw
from qhw import fusion
from qhw.core.errors import DoesNotFitError, InputError, LimitError
from qhw.fusion import PaperRule, colour, select

# The Qabf of each with one neuron for each pixel, and the highlights that it must keep.
PAIRS = {
    "brain_t1_pd": (0.6361, 0.8),
    "cells_dna_actin": (0.7010, 0.75),
    "ct_mri_harvard": (0.6338, 0.7),
    "lytro_01": (0.7464, 0.9),
    "mri_pet_harvard": (0.7338, 0.6),
    "tno_kaptein": (0.6135, 0.7),
    "vifb_walking": (0.5643, 0.35),
    "worms_16bit": (0.8671, 0.55),  # that image overshot, and is scored here on the sources' scale
}


def integer_paper_rule(a, b, bits, coupling=1 / 32):
    one = 2**bits
    edge, corner = round(coupling * one), round(coupling * 0.707 * one)
    kernel = np.array([[corner, edge, corner], [edge, 0, edge], [corner, edge, corner]])
    stimuli = [np.minimum(image.astype(int) * one // 255, one - 1) for image in (a, b)]
    threshold, pulses = np.full(a.shape, round(2.3 * one)), np.zeros(a.shape, int)
    fired = pulses > 0
    while not fired.all():
        linking = ndimage.convolve(pulses, kernel, mode="wrap")
        first, second = (one + round(0.1 * one) * (s + linking) // one for s in stimuli)
        activity = first * second // one + one
        threshold = threshold * int(np.exp(-1 / 83) * one) // one + 4000 * one * pulses
        pulses = (activity > threshold).astype(int)
        fired |= pulses > 0
    return np.rint((activity - activity.min()) * (255 / np.ptp(activity))), pulses


def test_the_select_rule_equals_its_integer_model():
    found = fusion.fuse(*BRAIN)
    greys = fusion.unrounded_grey(*BRAIN)
    layers = select.stimuli(*greys, select.glows(*greys))
    for stimulus, fired in zip(layers, found.pulses_by_layer, strict=True):
        second, first = np.divmod(stimulus.astype(int), 8)
        votes = np.full(first.shape, 2)
        for _ in range(3):
            pulses = first + 2 * votes > second + 4
            votes = ndimage.convolve(
                pulses.astype(int), [[0, 1, 0], [1, 0, 1], [0, 1, 0]], mode="nearest"
            )
        np.testing.assert_array_equal(fired, pulses)
    np.testing.assert_array_equal(found.pulses, found.pulses_by_layer[0])
    assert found.circuits == 3 * 2 * 217 * 181


@pytest.mark.parametrize(
    ("bits", "coupling"), [(5, 1), (8, 1 / 32), (9, 1 / 32), (13, 1), (18, 1 / 32), (24, 0.1)]
)
def test_the_papers_rule_equals_its_integer_model(bits, coupling):
    a, b = np.random.default_rng(bits).integers(256, size=(2, 40, 50), dtype=np.uint8)
    a[0, :2] = b[0, :2] = 0, 255
    found = fusion.fuse(a, b, PaperRule(bits, coupling=coupling))
    image, pulses = integer_paper_rule(a, b, bits, coupling)
    np.testing.assert_array_equal(found.image, image)
    np.testing.assert_array_equal(found.pulses, pulses)


def assert_close_to_the_classical_network(a, b):
    found, wanted = fusion.fuse(a, b, "paper").image, fusion.classical_dpcnn(a, b)
    assert (np.abs(found.astype(int) - wanted) <= 1).mean() >= 0.99
    information = [fusion.mutual_information(a, b, image) for image in (found, wanted)]
    assert information[0] == pytest.approx(information[1], rel=0.01)


def test_the_papers_rule_agrees_with_floating_point_and_its_coupling_acts():
    assert_close_to_the_classical_network(*BRAIN)
    coupled, alone = (fusion.fuse(*BRAIN, PaperRule(coupling=w)) for w in (1 / 32, 0))
    assert coupled.pulse_error_rate(alone) > 0.02


def test_both_forms_give_the_same_image():
    a, b = (image[:4, 8:16] for image in CROP)
    first, second = (
        fusion.fuse(a, b, PaperRule(9, 2.2), form=f) for f in ("per-pixel", "superposed")
    )
    assert first.iterations > 2
    np.testing.assert_array_equal(first.image, second.image)
    assert first.pulse_error_rate(second) == 0


def test_at_eight_bits_it_stays_near_floating_point():
    pair = fusion.focus_pair()
    found, wanted = fusion.fuse(*pair, PaperRule(8)).image, fusion.classical_dpcnn(*pair)
    assert np.median(np.abs(found.astype(int) - wanted)) <= 4
    assert np.corrcoef(found.ravel(), wanted.ravel())[0, 1] > 0.98


def test_at_eight_bits_it_runs_on_ibm_kingstons_live_couplers():
    rule, chip = PaperRule(8), qhw.load_device("ibm-kingston")
    routed, ideal = fusion.fuse(*CROP, rule, chip, noise=qhw.Noise(0)), fusion.fuse(*CROP, rule)
    pairs = {tuple(sorted(op.qubits)) for op in routed.compiled.ops if len(op.qubits) == 2}
    assert pairs <= set(chip.live_pairs)
    assert len(routed.compiled.touched) == 111
    np.testing.assert_array_equal(routed.image, ideal.image)
    assert routed.pulse_error_rate(ideal) == 0
    with pytest.raises(DoesNotFitError, match=r"(?s)needs 245 qubits.*at 8 bits"):
        fusion.fuse(*CROP, "paper", chip)


@pytest.mark.slow
def test_the_papers_rule_ends_under_any_noise():
    rule = PaperRule(5)
    device = qhw.what_if_device("all-to-all", len(fusion.circuit_of(rule).all_qubits()))
    ideal = fusion.fuse(*CROP, rule)
    quiet, loud = (fusion.fuse(*CROP, rule, device, noise=qhw.Noise(s), seed=0) for s in (1e-3, 3))
    np.testing.assert_array_equal(quiet.image, ideal.image)
    assert loud.pulse_error_rate(ideal) > 0.5
    assert loud.iterations <= rule.most_iterations


@pytest.mark.parametrize("device", ["google-willow", "ibm-kingston", "quantinuum-h2"])
def test_a_majority_of_shots_restores_the_select_rule(device):
    ideal = fusion.fuse(*BRAIN)
    one, many = (fusion.fuse(*BRAIN, device=device, shots=n, seed=0) for n in (1, 15))
    assert one.pulse_error_rate(ideal) > 0.05 > 0.005 > many.pulse_error_rate(ideal)


@pytest.mark.parametrize("name", PAIRS)
def test_on_real_pairs(shared_data, name):
    pair = shared_pair(shared_data, name)
    a, b = fusion.eight_bit_grey(*pair)
    average = fusion.qabf(a, b, np.rint(a / 2 + b / 2))
    scores = fusion.score_fusion(*pair, fusion.fuse(*pair).image)
    assert scores["qabf"] >= PAIRS[name][0]
    assert scores["highlights"] >= PAIRS[name][1]
    noisy = fusion.fuse(a, b, device="google-willow", seed=0).image
    assert fusion.qabf(a, b, noisy) >= average + 0.1
    coins = np.random.default_rng(0).random((2, *a.shape)) < 0.5
    assert fusion.qabf(a, b, colour.decided(a, b, coins, (0 * a, 0 * b))) < average + 0.03
    assert_close_to_the_classical_network(a, b)


def test_resources_grow_as_counted():
    small, large = fusion.resources(2, 8), fusion.resources(3, 8)
    loading = [r["superposed"].toffolis - r["free loads"].toffolis for r in (small, large)]
    assert 3.5 < loading[1] / loading[0] < 5
    coarse, fine = (fusion.resources(7, bits)["per-pixel"].toffolis for bits in (12, 24))
    assert 3 < fine / coarse < 5


@pytest.mark.parametrize("rule", ["select", PaperRule(10)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (33, 2)])
def test_any_size(shape, rule):
    a, b = np.random.default_rng(0).integers(256, size=(2, *shape), dtype=np.uint8)
    assert fusion.fuse(a, b, rule).image.shape == shape


def test_bad_images_are_refused():
    with pytest.raises(InputError, match="Scale and round"):
        fusion.fuse(CROP[0] / 255, CROP[1] / 255)
    with pytest.raises(LimitError):
        fusion.fuse(*[np.broadcast_to(np.uint8(0), (10**5, 10**5))] * 2)


@pytest.mark.parametrize("name", ["shots", "seed"])
def test_options_for_a_chip_are_refused_without_one(name):
    with pytest.raises(InputError, match=f"{name}= is for a run on a chip"):
        fusion.fuse(*CROP, **{name: 3})
