"""The distances, the digit classifier and Inception-v3."""

import cirq
import numpy as np
import pytest

from qhw import gan
from qhw.core.errors import InputError


def test_the_frechet_distance_has_its_closed_form():
    rng = np.random.default_rng(0)
    white = (
        np.linalg.qr(np.column_stack([np.ones(50), rng.normal(size=(50, 3))]))[0][:, 1:] * 49**0.5
    )
    turn, first, second = (
        cirq.testing.random_orthogonal(3, random_state=0),
        np.array([1, 2, 3]),
        np.array([2, 0, 1]),
    )
    found = gan.frechet_distance(
        white * first @ turn, white[::-1] * second @ turn + np.array([3, 0, 4])
    )
    assert found == pytest.approx(25 + ((first - second) ** 2).sum())


def test_a_collapse_shows_in_recall_and_coverage():
    real = gan.load_images(part="validation")
    ones = gan.load_images(classes=[1])[:500]
    scores = gan.score_images(ones, real, digits=range(10))
    assert scores["coverage"] == {"value": 0.1, "floor": 1.0, "samples": 500}
    assert scores["precision"]["value"] > 0.7 > 0.2 > scores["recall"]["value"]
    assert scores["digit_frechet"]["value"] > 20 * scores["digit_frechet"]["floor"]


def test_the_digit_classifier_is_accurate_on_test_images():
    images, labels = gan.load_mnist("test")
    assert (gan.classify_digits(images).argmax(axis=1) == labels).mean() > 0.98


@pytest.mark.tensorflow
def test_the_fid_says_what_to_do_offline(tmp_path, monkeypatch):
    from huggingface_hub import constants

    from qhw.gan import inception

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="Without a network"):
        inception._weights.__wrapped__()


@pytest.mark.tensorflow
@pytest.mark.slow
def test_inception_features_are_those_of_timms_model():
    from qhw.gan.inception import inception_features

    try:
        found = inception_features(gan.load_images(part="test")[:2])
    except InputError as error:
        pytest.skip(str(error))
    # From timm's inception_v3.tv_in1k in PyTorch, on the same two images.
    assert found.mean(axis=1) == pytest.approx([0.337895, 0.294757], rel=1e-3)
    assert found[0, :4] == pytest.approx([0.88525, 0.34420, 0.26785, 0.18573], abs=1e-3)


def test_other_images_get_pixel_features_and_a_distance_that_sees_lost_texture():
    rng = np.random.default_rng(0)
    shade = rng.uniform(0.3, 0.7, (300, 1, 1)) * np.ones((56, 56))
    woven = shade + 0.2 * (-1.0) ** np.add.outer(np.arange(56), np.arange(56))
    scores = gan.score_images(shade[:100], woven[100:])
    assert "digit_frechet" not in scores
    assert scores["pixel_frechet"]["value"] < 0.5  # at 14 × 14 the weave is gone
    assert scores["detail_frechet"]["floor"] == pytest.approx(0, abs=1e-6)
    assert scores["detail_frechet"]["value"] == pytest.approx(32 * 0.4**2, rel=0.05)


@pytest.mark.parametrize(("count", "features"), [(50, 6), (5, 20), (9, 1)])
def test_resampled_distances_are_those_of_each_sample(count, features):
    rng = np.random.default_rng(count)
    made, real = 3 + 2 * rng.random((count, features)), rng.random((count + 3, features))
    draws = rng.integers(count, size=(4, count))
    wanted = [gan.frechet_distance(made[rows], real) for rows in draws]
    assert gan.resampled_distances(made, real, draws) == pytest.approx(wanted, rel=1e-6)
