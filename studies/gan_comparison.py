"""The QCGAN paper's comparison: every GAN on one training loop, with the same tuning effort.

Writes a table, a figure of distance against steps and image grids. A rerun skips finished runs.

    python studies/gan_comparison.py results/gan-comparison [--steps N] [--seeds N] [--fid]
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from qhw import gan
from qhw.core.files import write_atomically
from qhw.gan.data import resized

RATES = [(1e-3, 5e-4), (3e-3, 1e-3), (1e-2, 5e-4), (5e-2, 1e-3)]  # generator, discriminator
TUNING_SEED, FID_IMAGES = 1000, 500

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--steps", type=int, default=2000)
parser.add_argument("--seeds", type=int, default=5)
parser.add_argument("--models", nargs="+", default=gan.MODELS, choices=gan.MODELS)
parser.add_argument("--fid", action="store_true", help="also compute the Inception-v3 FID")
options = parser.parse_args()


def run(name: str, rates: tuple[float, float], seed: int, steps: int, part: str) -> dict[str, Any]:
    """Trains one model and scores it against the validation or test images, at 28 × 28."""
    file = options.folder / "runs" / f"{name}-{rates[0]}-{seed}-{steps}.json"
    if not file.exists():
        train = gan.load_images(size=8 if name == "qugan" else None)
        held = gan.load_images(part=part)
        reference = np.random.default_rng(0).permutation(held)[:1000]

        def distance(images: np.ndarray) -> float:
            return gan.digit_frechet_distance(resized(images, 28), reference)

        recipe = {"generator_rate": rates[0], "discriminator_rate": rates[1], "averaging": 0.99}
        model = gan.make_gan(name, seed=seed, steps=steps, **recipe)
        model.fit(train, monitor=distance if part == "test" else None)
        images = resized(model.sample(1000, seed=seed), 28)
        record = {
            "scores": gan.score_images(images, held, digits=range(10)),
            "curve": model.curve_,
            "parameters": model.parameters_,
            "images": np.rint(255 * images[:FID_IMAGES]).astype(int).tolist()
            if part == "test"
            else [],
        }
        write_atomically(file, json.dumps(record))
        print(name, rates, seed, f"{record['scores']['digit_frechet']['value']:.1f}", flush=True)
    return json.loads(file.read_text())


def tuned(name: str) -> tuple[float, float]:
    runs = [run(name, rates, TUNING_SEED, options.steps // 2, "validation") for rates in RATES]
    return RATES[np.argmin([found["scores"]["digit_frechet"]["value"] for found in runs])]


if options.fid:
    from qhw.gan.inception import inception_features

    real = np.random.default_rng(0).permutation(gan.load_images(part="test"))
    reference, other = np.split(inception_features(real[: 2 * FID_IMAGES]), 2)

curves, grids = (
    Figure(figsize=(8, 4.6), layout="constrained"),
    Figure(figsize=(9, 9.6), layout="constrained"),
)
axes, rows = curves.subplots(), []
for name, panel in zip(options.models, grids.subplots(3, 3).ravel(), strict=False):
    rates = tuned(name)
    runs = [run(name, rates, seed, options.steps, "test") for seed in range(options.seeds)]
    scores = pd.DataFrame([{k: v["value"] for k, v in found["scores"].items()} for found in runs])
    row = {
        "model": name,
        "rate": rates[0],
        "parameters": "{:,} / {:,}".format(*runs[0]["parameters"]),
    }
    row |= {key: f"{column.mean():.2f} ± {column.std():.2f}" for key, column in scores.items()}
    pooled = (
        np.concatenate([found["images"][: FID_IMAGES // options.seeds] for found in runs]) / 255
    )
    if options.fid:
        row["fid"] = f"{gan.frechet_distance(inception_features(pooled), reference):.0f}"
    rows.append(row)
    curve = pd.DataFrame([found["curve"] for found in runs]).rename(columns=int)
    (line,) = axes.loglog(curve.mean(), label=name, linewidth=2.5 if name == "qcgan" else 1.2)
    axes.fill_between(curve.columns, curve.min(), curve.max(), color=line.get_color(), alpha=0.12)
    panel.imshow(gan.image_grid(pooled), cmap="gray")
    panel.set(title=name, xticks=[], yticks=[])

floors = {key: f"{score['floor']:.2f}" for key, score in runs[0]["scores"].items()}
floors |= {"fid": f"{gan.frechet_distance(other, reference):.0f}"} if options.fid else {}
axes.axhline(float(floors["digit_frechet"]), color="0.4", linestyle=":", label="real images")
axes.set(xlabel="training steps", ylabel="Fréchet distance on digit features")
curves.legend(loc="outside right center", frameon=False)
curves.savefig(options.folder / "curves.png", dpi=110)
grids.savefig(options.folder / "images.png", dpi=80)
table = pd.DataFrame([*rows, {"model": "real images", **floors}]).fillna("")
table.to_csv(options.folder / "table.csv", index=False)
print(table.to_string(index=False))
