"""Depth and transparency do not decide a fusion, and `qhw fuse` uses or refuses each option."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from qhw import fusion
from qhw.core.files import bundled

A, B = (image[60:124, 60:124] for image in fusion.brain_pair())
PLAIN = fusion.fuse(A, B)


def stored(image, bits):
    return image if bits is None else np.rint(image * ((2**bits - 1) / 255)).astype(np.uint16)


@pytest.mark.parametrize(
    "bits", [(None, 8), (None, 10), (None, 12), (14, None), (16, 12), (12, 12)]
)
def test_bits_stored_in_sixteen_fuse_as_eight_do(bits):
    a, b = map(stored, (A, B), bits)
    found = fusion.fuse(a, b)
    assert (found.pulses == PLAIN.pulses).mean() > 0.98
    white = 2 ** max(filter(None, bits)) - 1
    assert np.abs(found.image * (255 / white) - PLAIN.image).mean() < 2.5  # rounding turns a few
    assert fusion.score_fusion(a, b, found.image)["qabf"] == pytest.approx(
        fusion.score_fusion(A, B, PLAIN.image)["qabf"], abs=0.02
    )


def test_a_dimmer_image_from_the_same_camera_stays_dimmer():
    bright, dim = fusion.eight_bit_grey(stored(A, 12), stored(A, 12) // 4)
    assert dim.mean() == pytest.approx(bright.mean() / 4, rel=0.02)


@pytest.mark.parametrize("ink", [0, 255])
def test_ink_on_a_transparent_ground_shows_and_the_ground_does_not(ink):
    paper, strokes = np.full((64, 64), 128, np.uint8), np.zeros((64, 64), np.uint8)
    strokes[10:54, 30:33] = 255
    image = fusion.fuse(paper, np.dstack([np.full_like(paper, ink), strokes])).image[..., 0]
    assert abs(image[strokes > 0].mean() - ink) < 15
    assert abs(image[strokes == 0].mean() - 128) < 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o x.png --shots 15", "--shots"),
        ("-o x.png --seed 1", "--seed"),
        ("-o x.png --noise-scale 2", "--noise-scale"),
        ("-o x.png --export job", "--export"),
        ("-o x.png --precision 8", "--precision"),
        ("-o chip.png --device chip.png", "is an input"),
        ("-o job/x.png --device google-willow --export job", "overlap"),
        ("-o x.png --device google-willow --export chip.png", "is a file"),
    ],
)
def test_the_command_refuses_before_it_writes(cli, options, message):
    fusion.write_picture("a.png", A)
    shutil.copy(bundled("devices") / "google-willow.json", "chip.png")
    ran = cli("fuse", "a.png", "a.png", *options.split())
    assert (ran.code, message in ran.err) == (2, True), ran.err
    assert {path.name for path in Path().iterdir()} == {"a.png", "chip.png"}
