"""Makes the bundled pair of focus depths, and its truth, from a photograph in scikit-image.

pip install scikit-image && python scripts/build_focus_pair.py

The photograph is `skimage.data.camera`, CC0 by Lav Varshney.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

from qhw.fusion import write_picture

FOLDER = Path(__file__).parent.parent / "qhw" / "fusion" / "data"
BOX, SIDE = (90, 50, 474, 434), 128
DEFOCUS = 2.0  # pixels, the deviation of a Gaussian blur
# Roughly round the man's head, coat and camera, in the pixels of the result.
NEAR = [
    (0, 22),
    (20, 18),
    (28, 3),
    (52, 3),
    (60, 24),
    (83, 24),
    (83, 48),
    (60, 64),
    (42, 128),
    (0, 128),
]

truth = np.asarray(
    Image.fromarray(data.camera()).crop(BOX).resize((SIDE, SIDE), Image.Resampling.BOX)
)
outline = Image.new("F", (SIDE, SIDE))
ImageDraw.Draw(outline).polygon(NEAR, fill=1)
near = ndimage.gaussian_filter(np.asarray(outline), 1)
blurred = ndimage.gaussian_filter(truth.astype(float), DEFOCUS)
for name, sharp in (("near", near), ("far", 1 - near), ("truth", 1)):
    image = np.rint(sharp * truth + (1 - sharp) * blurred).astype(np.uint8)
    write_picture(FOLDER / f"focus_{name}.png", image)
