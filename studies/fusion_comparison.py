"""Both fusion rules beside their controls on pairs of images, and what the paper's circuit takes.

python studies/fusion_comparison.py [FOLDER ...]     each folder holds one pair
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from qhw import fusion

pairs = {
    f.name: [fusion.read_picture(p) for p in sorted(f.iterdir())] for f in map(Path, sys.argv[1:])
}
scores, closeness = {}, {}
for name, (a, b) in (pairs or {"focus": list(fusion.focus_pair())}).items():
    x, y = fusion.eight_bit_grey(a, b)
    coins = np.random.default_rng(0).random((fusion.LAYERS, *x.shape)) < 0.5
    papers = {bits: fusion.fuse(x, y, fusion.PaperRule(bits)).image for bits in (8, 18)}
    images = {
        "select": fusion.fuse(a, b).image,
        "on willow": fusion.fuse(a, b, device="google-willow", seed=0).image,
        "random mask": fusion.decided(a, b, coins, fusion.glows(*fusion.unrounded_grey(a, b))),
    }
    greys = {key: fusion.eight_bit_grey(a, b, image)[2] for key, image in images.items()}
    greys |= {"paper": papers[18], "average": np.rint(x / 2 + y / 2), "a alone": x, "b alone": y}
    scores[name] = pd.DataFrame({key: fusion.score_fusion(x, y, f) for key, f in greys.items()})

    classical = fusion.classical_dpcnn(x, y)
    for bits, paper in papers.items():
        apart = np.abs(paper.astype(int) - classical)
        ratio = fusion.mutual_information(x, y, paper) / fusion.mutual_information(x, y, classical)
        closeness[bits, name] = {
            "within one level": (apart <= 1).mean(),
            "median": np.median(apart),
            "mean": apart.mean(),
            "correlation": np.corrcoef(paper.ravel(), classical.ravel())[0, 1],
            "MI apart": abs(ratio - 1),
        }
for metric in ("qabf", "edge_gain", "highlights"):
    table = pd.concat(scores).xs(metric, level=1)
    print(metric, table.to_string(float_format="{:.3f}".format), "", sep="\n")
table = pd.DataFrame(closeness).T.sort_index()
print("The paper's rule against floating point, by bits", table.round(4).to_string(), sep="\n")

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
