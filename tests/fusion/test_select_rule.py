"""What the select rule keeps, and that its scores notice what a fusion loses."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import qhw
from qhw import fusion, roundtrip
from qhw.fusion import multiband, select
from qhw.study import FusionModel, Study, run_study

NEAR, FAR = fusion.focus_pair()
TRUTH = fusion.focus_truth()
ROWS, COLUMNS = np.indices(TRUTH.shape)


def skull():
    """A flat white ring in one image, where the other has a dark band with sharper detail."""
    radius = np.hypot(ROWS - 64, COLUMNS - 64)
    ring, tissue = np.abs(radius - 45) < 4, np.where(radius < 10, 220, 80)
    return ring, np.where(ring, 200, 80), np.where(ring, 130 * (COLUMNS % 4 < 2), tissue)


def fluorescence():
    """One of two dark worms on a bright field glows, but is still darker than the field."""
    glowing, other = ((np.abs(ROWS - row) < 3) & (np.abs(COLUMNS - 64) < 12) for row in (40, 90))
    return glowing, np.where(glowing, 60, 8), np.where(glowing | other, 55, 150)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("scene", [skull, fluorescence])
def test_bright_structure_survives_and_the_score_notices_where_it_does_not(scene, order):
    inside, bright, other = scene()
    a, b = (image.astype(np.uint8) for image in (bright, other)[::order])
    fused = fusion.fuse(a, b).image
    assert fused[inside].mean() > np.median(other) + 10
    second, first = np.divmod(multiband.activities(a, b), 8)
    by_activity = fusion.blended(a, b, first > second)
    assert fusion.highlights(a, b, fused) > fusion.highlights(a, b, by_activity) + 0.2
    assert fusion.highlights(a, b, other.astype(np.uint8)) < 0.05


def test_a_bright_sky_gets_no_halo_from_the_other_images_grain():
    sky = ROWS < 60
    grain = np.random.default_rng(0).integers(-4, 5, size=sky.shape)
    visible, infrared = np.where(sky, 230, 90), np.where(sky, 30, 70) + grain
    profile = fusion.fuse(visible, infrared).image.mean(axis=1)
    assert np.abs(profile - visible[:, 0]).max() < 5


def test_the_blend_solves_its_least_squares_problem():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 255, (2, 5, 7)).astype(np.float32)
    edges, brightness = pulses = rng.random((2, 5, 7)) < 0.5
    pixels = np.eye(35).reshape(5, 7, 35)
    slopes = np.vstack([np.diff(pixels, axis=axis).reshape(-1, 35) for axis in (0, 1)])
    share = np.abs(slopes) @ edges.ravel() / 2
    wanted = share * (slopes @ a.ravel()) + (1 - share) * (slopes @ b.ravel())
    system = np.vstack([slopes, np.eye(35) / 5]), [*wanted, *np.where(brightness, a, b).ravel() / 5]
    assert select.blend(a, b, pulses).ravel() == pytest.approx(
        np.linalg.lstsq(*system, rcond=None)[0], abs=0.01
    )


def test_the_focus_pair_fuses_to_its_truth_and_only_through_the_pulses():
    assert fusion.rmse(TRUTH, fusion.fuse(NEAR, FAR).image) < 2
    chip = qhw.what_if_device("all-to-all", 15, readout_error=0.499)
    assert fusion.rmse(TRUTH, fusion.fuse(NEAR, FAR, device=chip, seed=0).image) > 9


@pytest.mark.parametrize("pair", [(NEAR, FAR), fusion.brain_pair(), (TRUTH, FAR), (TRUTH, TRUTH)])
def test_a_source_alone_gains_no_edges(pair):
    assert [fusion.edge_gain(*pair, source) for source in pair] == [0, 0]


def test_scores_in_closed_form():
    left, right = (
        np.uint8(200 * (np.abs(COLUMNS - at) + np.abs(ROWS - 64) < 9)) for at in (30, 98)
    )
    perfect = fusion.score_fusion(left, right, left + right, truth=left + right)
    names = "edge_gain", "highlights", "correlation", "rmse"
    assert [perfect[name] for name in names] == pytest.approx([1, 1, 1, 0])
    assert fusion.highlights(left, right, left + right // 2) == pytest.approx(0.45, abs=0.05)
    assert fusion.highlights(left, right, np.full_like(left, 255)) == pytest.approx(0, abs=1e-3)
    assert fusion.edge_gain(left, right, left + right // 2) == pytest.approx(0.5, abs=0.01)
    assert fusion.rmse(left, left + 3) == 3


def test_the_command_scores_against_a_truth(cli):
    for name, image in {"a": NEAR, "b": FAR, "t": TRUTH, "small": TRUTH[1:]}.items():
        fusion.write_picture(f"{name}.png", image)
    ran = cli("fuse", "a.png", "b.png", "-o", "f.png", "--truth", "t.png", "--json")
    scores = json.loads(ran.out)["scores"]
    assert scores["fused"]["rmse"] < 2 < 9 < scores["pixel average"]["rmse"]
    assert scores["A alone"]["edge_gain"] == 0 < 0.7 < scores["fused"]["edge_gain"]
    assert scores["B alone"]["highlights"] < 0.9 < scores["fused"]["highlights"]
    assert "same size" in cli("fuse", "a.png", "b.png", "-o", "g.png", "--truth", "small.png").err
    assert "is an input" in cli("fuse", "a.png", "b.png", "-o", "t.png", "--truth", "t.png").err
    assert not Path("g.png").exists()


def test_a_studys_verdict_rests_on_the_truth_where_there_is_one(tmp_path):
    files = [tmp_path / f"{name}.png" for name in "abt"]
    for path, image in zip(files, (NEAR, FAR, TRUTH), strict=True):
        fusion.write_picture(path, image[40:72, 40:72])
    models = [
        FusionModel(images=files[:2], truth=files[2], name="known"),
        FusionModel(images=files[:2], name="unknown"),
    ]
    study = Study(name="s", devices="ibm-kingston", models=models, search=False)
    verdicts = run_study(study, tmp_path / "out").verdicts()
    assert [(v.metric, v.verdict) for v in verdicts] == [
        (metric, "survives") for metric in ("rmse", "qabf")
    ]
    firsts = [next(iter(FusionModel(pair=pair).reported_metrics())) for pair in ("focus", "brain")]
    assert firsts == ["rmse", "qabf"]
    with pytest.raises(ValueError, match="truth is only for images"):
        Study(name="s", devices="ibm-kingston", models=FusionModel(truth=files[2]))


@pytest.mark.slow
def test_a_study_finds_the_error_that_the_papers_circuit_needs(tmp_path):
    model = FusionModel(rule="paper", precision=5, crop=16, shots=1)
    chip = qhw.what_if_device("all-to-all", 100, two_qubit_error=0.04)
    (verdict,) = run_study(Study(name="s", devices=chip, models=model), tmp_path).verdicts()
    assert (verdict.verdict, verdict.metric) == ("fails", "correlation")
    scale = verdict.breaks_at.value
    assert verdict.finding.needed_errors["two-qubit"][0] == pytest.approx(0.04 * scale, rel=0.3)
    assert "Unchanged, it needs" in (tmp_path / "report.html").read_text()
    a, b, truth = (image[56:72, 56:72] for image in (NEAR, FAR, TRUTH))

    def correlation(times):
        noise = qhw.Noise(times * scale)
        image = fusion.fuse(a, b, fusion.PaperRule(5), chip, shots=1, noise=noise, seed=1).image
        return fusion.score_fusion(a, b, image, truth)["correlation"]

    assert correlation(1 / 4) > 0.9 * correlation(0) > correlation(4)


@pytest.mark.parametrize("version", [1, 2])
def test_a_job_with_one_neuron_for_each_pixel_reads_back_as_it_did(version, tmp_path):
    """Each archive has the job, and what the release that wrote it read from these counts."""
    name = f"fusion-job-{version}"
    with zipfile.ZipFile(Path(__file__).parent.parent / "fixtures" / f"{name}.zip") as archive:
        archive.extractall(tmp_path)
    with np.load(tmp_path / "read.npz") as then:
        counts = [{0: 1 + at % 7, 1: 7 - at % 7} for at in range(then["rows"])]
        found = roundtrip.read_back(tmp_path / name, counts, "cirq")
        assert list(found.scores.index) == list(then["metrics"])
        np.testing.assert_allclose(found.scores, then["scores"], atol=1e-6)
        for column, image in found.outputs.items():
            np.testing.assert_array_equal(image, then[column])
