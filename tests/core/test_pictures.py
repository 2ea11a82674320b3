"""Each way of storing a picture gives that picture, or a refusal that names the cause."""

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps

from qhw.core.errors import InputError
from qhw.core.pictures import read_picture

GREY = np.random.default_rng(0).integers(256, size=(5, 7), dtype=np.uint8)
DEEP = np.random.default_rng(1).integers(65536, size=(5, 7, 3), dtype=np.uint16)


@pytest.fixture
def tiff(tmp_path):
    def through_a_file(pixels, **options):
        (tmp_path / "a.tif").write_bytes(imagecodecs.tiff_encode(pixels, **options))
        return read_picture(tmp_path / "a.tif")

    return through_a_file


@pytest.mark.parametrize("image", [GREY, DEEP[..., 0]])
def test_white_is_zero(tiff, image):
    np.testing.assert_array_equal(tiff(~image, photometric="miniswhite"), image, strict=True)


@pytest.mark.parametrize("kind", [np.int8, np.int16, np.int32])
def test_signed_values_are_read_unless_some_are_negative(tiff, kind):
    values = (GREY // 2).astype(kind)
    np.testing.assert_array_equal(tiff(values), values)
    with pytest.raises(InputError, match="signed values below 0"):
        tiff(values - 60)


def test_floats_are_read_where_their_scale_is_plain(tiff):
    fractions = tiff(GREY / np.float32(255))
    np.testing.assert_array_equal(fractions, GREY * np.uint16(257), strict=True)
    np.testing.assert_array_equal(tiff(GREY * np.float32(9)), GREY * np.uint16(9), strict=True)


@pytest.mark.parametrize(
    ("value", "message"),
    [(1.5, "outside 0 to 1"), (np.nan, "gaps"), (np.inf, "gaps"), (-2, "below 0"), (1e6, "above")],
)
def test_other_floats_are_refused(tiff, value, message):
    with pytest.raises(InputError, match=message):
        tiff(np.array([[0, 1, value]], np.float32))


def test_deep_colour_by_planes_and_with_further_samples(tiff):
    planes = np.ascontiguousarray(np.moveaxis(DEEP, -1, 0))
    np.testing.assert_array_equal(tiff(planes, photometric="rgb", planarconfig="separate"), DEEP)
    half = np.dstack([DEEP // 2, np.full((5, 7), 32768, np.uint16)])
    assert tiff(half, photometric="rgb", extrasample="unspecified").shape == DEEP.shape
    straight = tiff(half, photometric="rgb", extrasample="assocalpha")
    np.testing.assert_allclose(straight[..., :3], DEEP, atol=2.5)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_colour_tiff_is_turned_as_pillow_turns_it(tmp_path, orientation):
    plain = bytes(imagecodecs.tiff_encode(DEEP))
    # An entry is a tag, type, count and value. The orientation takes the place of one with a default.
    spare, turn = (
        np.array([t, 3, 1, 0, v], "<u2").tobytes() for t, v in ((284, 1), (274, orientation))
    )
    assert plain.count(spare) == 1
    (tmp_path / "a.tif").write_bytes(plain.replace(spare, turn))
    with Image.open(tmp_path / "a.tif") as image:
        wanted = np.asarray(ImageOps.exif_transpose(image))
    np.testing.assert_array_equal(read_picture(tmp_path / "a.tif") >> 8, wanted)


@pytest.mark.parametrize(
    ("name", "mode"), [("a.webp", "L"), ("a.pgm", "L"), ("a.tif", "CMYK"), ("a.png", "P")]
)
def test_other_formats_and_modes(tmp_path, name, mode):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name, lossless=True)
    assert (np.atleast_3d(read_picture(tmp_path / name)) == GREY[..., None]).all()


def test_a_deep_greys_transparent_value(tmp_path):
    grey = DEEP[..., 0]
    Image.fromarray(grey).save(tmp_path / "a.png", transparency=int(grey[1, 2]))
    assert np.argwhere(read_picture(tmp_path / "a.png")[..., 1] == 0).tolist() == [[1, 2]]


@pytest.mark.parametrize("suffix", [".png", ".webp", ".tif", ".gif"])
def test_several_frames_are_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(GREY).save(path, save_all=True, append_images=[Image.fromarray(~GREY)])
    with pytest.raises(InputError, match="several frames"):
        read_picture(path)
