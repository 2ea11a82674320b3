"""Both fusion rules beside their controls on pairs of images, and what the paper's circuit takes.

python studies/fusion_comparison.py [FOLDER ...]     each folder holds one pair
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from qhw import fusion
from qhw.fusion.colour import blended

pairs = {
    f.name: [fusion.read_picture(p) for p in sorted(f.iterdir())] for f in map(Path, sys.argv[1:])
}
rows = {}
for name, (a, b) in (pairs or {"brain": list(fusion.brain_pair())}).items():
    x, y = fusion.eight_bit_grey(a, b)
    paper, classical = fusion.fuse(x, y, "paper").image, fusion.classical_dpcnn(x, y)
    images = {
        "select": fusion.eight_bit_grey(a, b, fusion.fuse(a, b).image)[2],
        "on willow": fusion.eight_bit_grey(
            a, b, fusion.fuse(a, b, device="google-willow", seed=0).image
        )[2],
        "paper": paper,
        "average": np.rint(x / 2 + y / 2),
        "random mask": np.rint(blended(x, y, np.random.default_rng(0).random(x.shape) < 0.5)),
        "a alone": x,
        "b alone": y,
    }
    rows[name] = {key: f"{fusion.qabf(x, y, image):.2f}" for key, image in images.items()}
    rows[name]["within one level"] = f"{(np.abs(paper.astype(int) - classical) <= 1).mean():.2%}"
    ratio = fusion.mutual_information(x, y, paper) / fusion.mutual_information(x, y, classical)
    rows[name]["MI apart"] = f"{abs(ratio - 1):.2%}"
print(
    "Qabf, and the paper's rule against floating point", pd.DataFrame(rows).T.to_string(), sep="\n"
)

counted = [
    {
        "n": n,
        "d": d,
        "form": form,
        **found._asdict(),
        "n² + d²": n**2 + d**2,
        "classical 2^(3n)": 8**n,
    }
    for n, d in [(2, 8), (4, 8), (5, 8), (4, 18), (8, 18)]
    for form, found in fusion.resources(n, d).items()
]
print("\nOne iteration", pd.DataFrame(counted).to_string(index=False), sep="\n")
