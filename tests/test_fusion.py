"""Both rules against integer models written here, the metrics against published scores."""

import json
from pathlib import Path

import cirq
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

import qhw
from qhw import fusion
from qhw.core.errors import DoesNotFitError, InputError, LimitError
from qhw.fusion import PaperRule, colour, select

BRAIN = fusion.brain_pair()
CROP = [image[100:116, 4:36] for image in BRAIN]
PAIRS = "brain_t1_pd cells_dna_actin ct_mri_harvard lytro_01 mri_pet_harvard tno_kaptein"
PAIRS += " vifb_walking worms_16bit"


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


def shared_pair(shared_data, name):
    return [fusion.read_picture(path) for path in sorted((shared_data / "pairs" / name).iterdir())]


def test_the_select_rule_equals_its_integer_model():
    second, first = np.divmod(select.stimuli(*BRAIN).astype(int), 8)
    votes = np.full(first.shape, 2)
    for _ in range(3):
        pulses = first + 2 * votes > second + 4
        votes = ndimage.convolve(
            pulses.astype(int), [[0, 1, 0], [1, 0, 1], [0, 1, 0]], mode="nearest"
        )
    found = fusion.fuse(*BRAIN)
    np.testing.assert_array_equal(found.pulses, pulses)
    assert found.circuits == 3 * 217 * 181


@pytest.mark.parametrize(
    ("bits", "coupling"), [(5, 1), (9, 1 / 32), (13, 1), (18, 1 / 32), (24, 0.1)]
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


def test_the_papers_rule_fits_no_chip_and_ends_under_any_noise():
    with pytest.raises(DoesNotFitError, match="needs"):
        fusion.fuse(*CROP, "paper", "ibm-kingston")
    rule = PaperRule(5)
    device = qhw.what_if_device("all-to-all", len(fusion.circuit_of(rule).all_qubits()))
    ideal = fusion.fuse(*CROP, rule)
    quiet, loud = (fusion.fuse(*CROP, rule, device, noise=qhw.Noise(s), seed=0) for s in (1e-3, 1))
    np.testing.assert_array_equal(quiet.image, ideal.image)
    assert loud.pulse_error_rate(ideal) > 0.5
    assert loud.iterations <= rule.most_iterations


@pytest.mark.parametrize("device", ["google-willow", "ibm-kingston", "quantinuum-h2"])
def test_a_majority_of_shots_restores_the_select_rule(device):
    ideal = fusion.fuse(*BRAIN)
    one, many = (fusion.fuse(*BRAIN, device=device, shots=n, seed=0) for n in (1, 15))
    assert one.pulse_error_rate(ideal) > 0.05 > 0.005 > many.pulse_error_rate(ideal)


@pytest.mark.parametrize("name", PAIRS.split())
def test_on_real_pairs(shared_data, name):
    pair = shared_pair(shared_data, name)
    a, b = fusion.eight_bit_grey(*pair)
    average = fusion.qabf(a, b, np.rint(a / 2 + b / 2))
    for device in (None, "google-willow"):
        assert (
            fusion.score_fusion(*pair, fusion.fuse(*pair, device=device, seed=0).image)["qabf"]
            >= average + 0.1
        )
    chance = colour.blended(a, b, np.random.default_rng(0).random(a.shape) < 0.5)
    assert fusion.qabf(a, b, chance) < average + 0.03
    assert_close_to_the_classical_network(a, b)


def test_metrics_match_the_scores_that_vifb_publishes(shared_data):
    pair = shared_pair(shared_data, "vifb_walking")
    for row in pd.read_csv(shared_data / "vifb" / "published.csv").itertuples():
        fused = fusion.read_picture(shared_data / "vifb" / "fused" / f"walking_{row.method}.jpg")
        wanted = {"qabf": row.Qabf, "mi": row.Mutinf, "ssim": row.Ssim}
        found = fusion.vifb_scores(*pair, fused)
        if row.method in ("SwinFusion", "YDTR"):  # a known miss, described in docs/fusion.md
            assert found.pop("mi") == pytest.approx(wanted.pop("mi"), abs=2.1e-3)
        assert found == pytest.approx(wanted, abs=1e-3), row.method
    assert fusion.vifb_scores(*pair, fusion.fuse(*pair).image)["qabf"] >= 0.5


def test_metrics_in_closed_form():
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    assert fusion.mutual_information(ramp, ramp // 64, ramp) == pytest.approx(8 + 2)
    assert fusion.ssim(ramp, ramp, ramp) == pytest.approx(1)
    assert fusion.qabf(ramp, ramp, ramp) == pytest.approx(
        0.9994 * 0.9879 / (1 + np.exp(-7.5)) / (1 + np.exp(-4.4))
    )


def test_quantum_mutual_information_is_that_of_the_loaded_state():
    a, fused = np.random.default_rng(0).integers(4, size=(2, 2, 4), dtype=np.uint8)
    line = cirq.LineQubit.range(11)
    address, scratch = line[:3], line[7:]
    loads = (
        fusion.Load(tuple(v.ravel().tolist()), 2)(*address, *line[at : at + 2], *scratch)
        for v, at in ((a, 3), (fused, 5))
    )
    state = cirq.Circuit(cirq.H.on_each(address), loads).final_state_vector()
    first, second, both = (
        cirq.von_neumann_entropy(cirq.density_matrix_from_state_vector(state, kept))
        for kept in ([3, 4], [5, 6], [3, 4, 5, 6])
    )
    assert fusion.quantum_mutual_information(a, a, fused) == pytest.approx(
        2 * (first + second - both)
    )


def test_resources_grow_as_counted():
    small, large = fusion.resources(2, 8), fusion.resources(3, 8)
    loading = [r["superposed"].toffolis - r["free loads"].toffolis for r in (small, large)]
    assert 3.5 < loading[1] / loading[0] < 5
    assert (
        2.5
        < fusion.resources(1, 24)["per-pixel"].toffolis
        / fusion.resources(1, 12)["per-pixel"].toffolis
        < 4
    )


@pytest.mark.parametrize("rule", ["select", PaperRule(10)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (33, 2)])
def test_any_size(shape, rule):
    a, b = np.random.default_rng(0).integers(256, size=(2, *shape), dtype=np.uint8)
    assert fusion.fuse(a, b, rule).image.shape == shape


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
def test_the_command_keeps_colour_alpha_and_depth(cli, channels, depth, suffix):
    image = np.random.default_rng(0).integers(
        np.iinfo(depth).max, size=(12, 14, *channels), dtype=depth
    )
    suffix = ".png" if (depth, channels) == (np.uint16, (2,)) else suffix
    fusion.write_picture(f"a{suffix}", image)
    assert cli("fuse", f"a{suffix}", f"a{suffix}", "-o", f"out{suffix}").code == 0
    np.testing.assert_array_equal(fusion.read_picture(f"out{suffix}"), image, strict=True)


def test_the_command_reads_palettes_and_rotated_photos_and_guards_its_inputs(cli):
    Image.fromarray(CROP[0]).convert("P").save("a.gif")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(CROP[1])).save("b.jpg", exif=exif, quality=100)
    ran = cli("fuse", "a.gif", "b.jpg", "-o", "out.bmp", "--device", "google-willow", "--json")
    assert json.loads(ran.out)["scores"]["fused"]["qabf"] > 0.4
    assert np.abs(fusion.read_picture("out.bmp").astype(int) - fusion.fuse(*CROP).image).mean() < 2
    Image.fromarray(BRAIN[0]).save("c.png")
    Path("cut.png").write_bytes(Path("c.png").read_bytes()[:2000])
    for files, message in [
        (("a.gif", "c.png", "x.png"), "32×16 and 181×217"),
        (("c.png", "c.png", "c.png"), "is an input"),
        (("cut.png", "c.png", "x.png"), "not a whole"),
    ]:
        ran = cli("fuse", *files[:2], "-o", files[2])
        assert (ran.code, message in ran.err) == (2, True)


def test_bad_images_are_refused():
    with pytest.raises(InputError, match="Scale and round"):
        fusion.fuse(CROP[0] / 255, CROP[1] / 255)
    with pytest.raises(LimitError):
        fusion.fuse(*[np.broadcast_to(np.uint8(0), (10**5, 10**5))] * 2)
