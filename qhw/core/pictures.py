"""Image files as arrays, and back."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from qhw.core import limits
from qhw.core.errors import InputError, LimitError
from qhw.core.files import PathLike, write_atomically

FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".bmp": "BMP", ".gif": "GIF"}
FORMATS |= {".jpg": "JPEG", ".jpeg": "JPEG"}

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def read_picture(path: PathLike) -> np.ndarray:
    """uint8 or uint16, upright, as [height, width] or with 2 (grey and alpha), 3 or 4 channels."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the limit below replaces Pillow's own warning
            with Image.open(path, formats=sorted(set(FORMATS.values()))) as image:
                return _pixels(image, path)
    except Image.DecompressionBombError as error:
        raise LimitError(f"{path} is past the limit of {limits.PIXELS:,} pixels.") from error
    except (OSError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole PNG, TIFF, JPEG, BMP or GIF"
        raise InputError(f"Cannot read {path}: {cause}.") from error


def write_picture(path: PathLike, pixels: np.ndarray) -> None:
    kind = writable_format(path, pixels)
    if pixels.dtype == np.uint16 and pixels.ndim == 3:
        import imagecodecs  # Pillow has no 16-bit colour

        encode = imagecodecs.png_encode if kind == "PNG" else imagecodecs.tiff_encode
        write_atomically(path, bytes(encode(np.ascontiguousarray(pixels))))
        return
    file = io.BytesIO()
    options = {"JPEG": {"quality": 95}, "PNG": {"compress_level": 3}}.get(kind, {})
    Image.fromarray(pixels).save(file, kind, **options)
    write_atomically(path, file.getvalue())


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


def _pixels(image: Image.Image, path: PathLike) -> np.ndarray:
    if image.width * image.height > limits.PIXELS:
        raise LimitError(f"{path} is past the limit of {limits.PIXELS:,} pixels.")
    if image.format in ("TIFF", "GIF") and getattr(image, "n_frames", 1) > 1:
        raise InputError(f"{path} holds several frames. Save the one you want on its own.")
    if image.mode in ("RGB", "RGBA", "LA") and _bits(image) == 16:
        import imagecodecs

        data = Path(path).read_bytes()
        pixels = (imagecodecs.png_decode if image.format == "PNG" else imagecodecs.tiff_decode)(
            data
        )
        if pixels.shape[:2] != (image.height, image.width):  # stored plane by plane
            pixels = np.moveaxis(pixels, 0, -1)
        index = Image.fromarray(
            np.arange(pixels[..., 0].size, dtype=np.int32).reshape(pixels.shape[:2])
        )
        index.info["exif"] = image.getexif().tobytes()
        return pixels.reshape(-1, pixels.shape[2])[np.asarray(ImageOps.exif_transpose(index))]
    upright = ImageOps.exif_transpose(image)
    if upright.mode[0] in "IF":
        pixels = np.asarray(upright)
        if upright.mode == "F" or pixels.min() < 0 or pixels.max() > 65535:
            raise InputError(f"{path} holds fractions or 32-bit values. Save it with 8 or 16 bits.")
        return pixels.astype(np.uint16)
    alpha = "A" * upright.has_transparency_data
    pixels = np.asarray(
        upright.convert(("L" if upright.mode in ("1", "L", "LA") else "RGB") + alpha)
    )
    if upright.mode == "P" and (pixels[..., :3] == pixels[..., :1]).all():  # a palette of greys
        return pixels[..., [0, 3]] if alpha else pixels[..., 0]
    return pixels


def _bits(image: Image.Image) -> int:
    """Pillow would silently cut 16-bit colour to 8."""
    tiles = getattr(image, "tile", ())
    stated = getattr(image, "tag_v2", {}).get(258, (8,))[0]
    return (
        16 if image.format == "PNG" and any(";16" in str(tile.args) for tile in tiles) else stated
    )
