"""The fused image in its sources' colours, depth and transparency."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from qhw.core.pictures import luminance
from qhw.fusion import multiband, select
from qhw.fusion.images import Parts, checked_images, common_depth, full_scale, peak


def decided(
    a: np.ndarray, b: np.ndarray, pulses: np.ndarray, glows: Sequence[np.ndarray]
) -> np.ndarray:
    """The image that the select rule's two layers of pulses ask for."""
    parts, white = _parts(a, b)

    def blend(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        scale = np.float32(white / 255)
        x = select.lit(first, second, scale * glows[0])
        y = select.lit(second, first, scale * glows[1])
        return select.blend(x, y, pulses).clip(0, white)

    return _combined(parts, blend, _tinted_as_brightly)


def blended(a: np.ndarray, b: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A multiband blend, of a where the mask is set and b elsewhere."""
    return _combined(_parts(a, b)[0], partial(multiband.blend, mask=mask), _tinted)


def tinted(a: np.ndarray, b: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """An 8-bit grey result with the mean hues of the sources that have any."""
    parts, white = _parts(a, b)
    return _tinted(parts, grey * np.float32(white / 255))


def _combined(
    parts: list[Parts],
    blend: Callable[[np.ndarray, np.ndarray], np.ndarray],
    tint: Callable[[list[Parts], np.ndarray], np.ndarray],
) -> np.ndarray:
    """Two colour images blend channel by channel. Beside a grey one, a colour image keeps its hues."""
    first, second = (part.colours for part in parts)
    if not any(part.is_grey for part in parts):
        return _assembled(parts, lambda k: blend(first[..., k], second[..., k]))
    return tint(parts, blend(luminance(first), luminance(second)))


def _parts(a: np.ndarray, b: np.ndarray) -> tuple[list[Parts], int]:
    arrays = common_depth(checked_images(a, b))
    first, second = map(Parts.of, arrays)
    return [_over(first, second), _over(second, first)], peak(arrays)


def _over(part: Parts, other: Parts) -> Parts:
    """Where it is the more transparent, the other shows through, and not its own hidden colours."""
    if part.alpha is None:
        return part
    cover = np.iinfo(part.alpha.dtype).max if other.alpha is None else other.alpha
    if (part.alpha >= cover).all():
        return part
    own = np.where(part.alpha >= cover, 1, part.alpha / np.maximum(cover, 1, dtype=np.float32))
    mixed = part.colours * own[..., None] + other.colours * (1 - own[..., None])
    return Parts(np.rint(mixed).astype(part.colours.dtype), part.alpha)


def _tinted(parts: list[Parts], brightness: np.ndarray) -> np.ndarray:
    hued = [part.colours for part in parts if not part.is_grey]
    return _assembled(
        parts,
        lambda k: brightness + sum(c[..., k] - luminance(c) for c in hued) / max(1, len(hued)),
    )


def _tinted_as_brightly(parts: list[Parts], brightness: np.ndarray) -> np.ndarray:
    """A strong hue clips a channel. The others then make up most of the brightness that it lost."""
    if all(part.is_grey for part in parts):
        return _tinted(parts, brightness)
    return _tinted(parts, 2 * brightness - luminance(_tinted(parts, brightness)))


def _assembled(parts: list[Parts], channel: Callable[[int], np.ndarray]) -> np.ndarray:
    """A pixel is as opaque as it is in the more opaque source."""
    depth = parts[0].colours.dtype
    white = full_scale([part.colours for part in parts])
    count, opaque = max(part.colours.shape[2] for part in parts), np.iinfo(depth).max
    planes = [np.clip(np.rint(channel(k)), 0, white).astype(depth) for k in range(count)]
    if any(part.alpha is not None for part in parts):
        first, second = (
            np.full_like(planes[0], opaque) if p.alpha is None else p.alpha for p in parts
        )
        planes.append(np.maximum(first, second))
    return planes[0] if len(planes) == 1 else np.dstack(planes)
