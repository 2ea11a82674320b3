"""`qhw fuse`."""

import json
from pathlib import Path

import numpy as np
import pytest
from image_pairs import BRAIN, CROP
from PIL import Image

from qhw import fusion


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
