"""Image files as arrays, and back."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from qhw.core import limits
from qhw.core.errors import InputError, LimitError, QhwError
from qhw.core.files import PathLike, write_atomically

FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".bmp": "BMP", ".gif": "GIF"}
FORMATS |= {".jpg": "JPEG", ".jpeg": "JPEG"}
"""What can be written."""

READABLE = FORMATS | {".webp": "WEBP", ".pbm": "PPM", ".pgm": "PPM", ".ppm": "PPM"}
READABLE_NAMES = "PNG, TIFF, JPEG, WebP, BMP, GIF or PGM"

_TAG = ExifTags.Base
# The values of TIFF's tags that change what the samples mean.
_WHITE_IS_ZERO, _SIGNED, _PLANE_BY_PLANE, _PREMULTIPLIED = 0, 2, 2, 1
_DARK = 0.25
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def read_picture(path: PathLike) -> np.ndarray:
    """uint8 or uint16, upright, as [height, width] or with 2 (grey and alpha), 3 or 4 channels."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the limit below replaces Pillow's own warning
            with _opened(path) as image:
                return _pixels(image, path)
    except Image.DecompressionBombError as error:
        raise LimitError(f"{path} is past the limit of {limits.PIXELS:,} pixels.") from error
    except QhwError:
        raise
    except Exception as error:  # the decoders raise all kinds for a damaged file
        cause = getattr(error, "strerror", None) or f"it is not a whole {READABLE_NAMES} picture"
        raise InputError(f"Cannot read {path}: {cause}.") from error


def is_picture(path: PathLike) -> bool:
    """Whether its name or its first bytes are those of a format that `read_picture` takes."""
    if Path(path).suffix.lower() in READABLE:
        return True
    try:
        _opened(path).close()
    except Exception:  # as in read_picture
        return False
    return True


def write_picture(path: PathLike, pixels: np.ndarray) -> None:
    write_atomically(path, picture_bytes(pixels, writable_format(path, pixels)))


def picture_bytes(pixels: np.ndarray, kind: str = "PNG") -> bytes:
    if pixels.dtype == np.uint16 and pixels.ndim == 3:
        import imagecodecs  # Pillow has no 16-bit colour

        encode = imagecodecs.png_encode if kind == "PNG" else imagecodecs.tiff_encode
        return bytes(encode(np.ascontiguousarray(pixels)))
    file = io.BytesIO()
    options = {"JPEG": {"quality": 95}, "PNG": {"compress_level": 3}}.get(kind, {})
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def writable_format(path: PathLike, like: np.ndarray) -> str:
    """The format that the name asks for, if it can hold such pixels."""
    kind = FORMATS.get(Path(path).suffix.lower())
    if kind is None:
        raise InputError(f"{path} must end in one of {', '.join(FORMATS)}.")
    rich = like.dtype != np.uint8 or like.shape[2:] in ((2,), (4,))
    if kind == "TIFF" and like.dtype == np.uint16 and like.shape[2:] == (2,):
        raise InputError("Few programs read a TIFF of 16-bit grey with alpha. Write .png.")
    if (rich and kind not in ("PNG", "TIFF")) or (kind == "GIF" and like.ndim == 3):
        raise InputError(
            f"{kind} would lose this image's depth, colours or alpha. Write .png or .tif."
        )
    return kind


def luminance(pixels: np.ndarray) -> np.ndarray:
    """[height, width] as float32, in the pixels' own range. Alpha is ignored."""
    if pixels.ndim == 3:
        return pixels[..., :3] @ _LUMA if pixels.shape[2] >= 3 else luminance(pixels[..., 0])
    return pixels.astype(np.float32)


def white_of(brightest: float) -> int:
    """White in the fewest of 8, 10, 12, 14 and 16 bits that hold this value.

    Cameras and scanners store their 10 to 14 bits in 16, and seldom say so in the file.
    """
    return next((2**bits - 1 for bits in (8, 10, 12, 14) if round(brightest) < 2**bits), 65535)


def opacity(pixels: np.ndarray) -> np.ndarray | None:
    """From 0 to 1, or None if nothing shows through."""
    full = np.iinfo(pixels.dtype).max
    if pixels.shape[2:] not in ((2,), (4,)) or pixels[..., -1].min() == full:
        return None
    return pixels[..., -1] / np.float32(full)


def is_dark_ink(grey: np.ndarray, alpha: np.ndarray) -> bool:
    """Whether it is dark strokes on a transparent ground, which black would hide. Both are 0 to 1."""
    if alpha.min() >= alpha.max() / 2:
        return False
    shown = grey * alpha
    mostly_ground = alpha.mean() < 0.5
    return bool(shown.max() < _DARK or (mostly_ground and shown.sum() < _DARK * alpha.sum()))


def _opened(path: PathLike) -> Image.Image:
    return Image.open(path, formats=sorted(set(READABLE.values())))


def _pixels(image: Image.Image, path: PathLike) -> np.ndarray:
    if image.width * image.height > limits.PIXELS:
        raise LimitError(f"{path} is past the limit of {limits.PIXELS:,} pixels.")
    # A camera's JPEG may carry previews as further frames.
    if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
        raise InputError(f"{path} holds several frames. Save the one you want on its own.")
    tags, bits = dict(getattr(image, "tag_v2", {})), _bits(image)
    if image.mode in ("RGB", "RGBA", "LA") and bits == 16:
        return _deep_colour(image, path, tags)
    upright = ImageOps.exif_transpose(image)
    signed = _SIGNED in tags.get(_TAG.SampleFormat, ())
    if upright.mode[0] in "IF" or signed:
        pixels = np.asarray(upright)
        if upright.mode == "F":
            pixels = _whole_numbers(pixels, path)
            bits = 16
        if pixels.max() > 65535:
            raise InputError(f"{path} holds values above 65,535. Save it with 8 or 16 bits.")
        if pixels.min() < 0 or (bits == 8 and signed and pixels.max() > 127):
            raise InputError(
                f"{path} holds signed values below 0, and does not say which is black. Shift or "
                "window them, and save it with 8 or 16 unsigned bits."
            )
        if upright.mode == "L":
            return pixels
        pixels = pixels.astype(np.uint16)
        if tags.get(_TAG.PhotometricInterpretation) == _WHITE_IS_ZERO:  # Pillow turns only 8 bits
            return np.uint16(2**bits - 1) - pixels
        if "transparency" in image.info:
            return np.dstack([pixels, (pixels != image.info["transparency"]) * np.uint16(65535)])
        return pixels
    alpha = "A" * upright.has_transparency_data
    pixels = np.asarray(
        upright.convert(("L" if upright.mode in ("1", "L", "LA") else "RGB") + alpha)
    )
    if upright.mode == "P" and (pixels[..., :3] == pixels[..., :1]).all():  # a palette of greys
        return pixels[..., [0, 3]] if alpha else pixels[..., 0]
    return pixels


def _whole_numbers(pixels: np.ndarray, path: PathLike) -> np.ndarray:
    """Floats run from 0 to 1 by convention, unless a program only converted a camera's counts."""
    if pixels.min() >= 0 and pixels.max() <= 1:
        return np.rint(pixels * 65535)
    if not (np.isfinite(pixels).all() and (pixels == np.rint(pixels)).all()):
        raise InputError(
            f"{path} holds fractions outside 0 to 1, or gaps, and does not say what is black and "
            "white. Scale them to that range, or save it with 8 or 16 bits."
        )
    return pixels


def _deep_colour(image: Image.Image, path: PathLike, tags: dict) -> np.ndarray:
    import imagecodecs

    decode = imagecodecs.png_decode if image.format == "PNG" else imagecodecs.tiff_decode
    pixels = decode(Path(path).read_bytes())
    if tags.get(_TAG.PlanarConfiguration) == _PLANE_BY_PLANE:
        pixels = np.moveaxis(pixels, 0, -1)
    if tags:  # further samples are not alpha
        pixels = pixels[..., : len(image.mode)]
    if _PREMULTIPLIED in tags.get(_TAG.ExtraSamples, ()):
        straight = pixels[..., :-1] * (65535 / np.maximum(pixels[..., -1:], 1))
        pixels[..., :-1] = np.minimum(np.rint(straight), 65535)
    # Pillow turns an image of the pixels' positions, since it cannot hold the pixels.
    index = Image.fromarray(
        np.arange(pixels[..., 0].size, dtype=np.int32).reshape(pixels.shape[:2])
    )
    index.getexif()[_TAG.Orientation] = image.getexif().get(_TAG.Orientation, 1)
    return pixels.reshape(-1, pixels.shape[2])[np.asarray(ImageOps.exif_transpose(index))]


def _bits(image: Image.Image) -> int:
    """Pillow would silently cut 16-bit colour to 8."""
    tiles = getattr(image, "tile", ())
    stated = getattr(image, "tag_v2", {}).get(_TAG.BitsPerSample, (8,))[0]
    return (
        16 if image.format == "PNG" and any(";16" in str(tile.args) for tile in tiles) else stated
    )
