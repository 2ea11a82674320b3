"""The QCGAN paper's comparison: every GAN on one training loop, with the same tuning effort.

Writes a table, a figure of distance against steps and image grids. A rerun skips finished runs.
With --latent it compares the LatentQCGAN with its controls, each with its default settings.

    python studies/gan_comparison.py results/gan-comparison [--steps N] [--seeds N] [--fid]
    python studies/gan_comparison.py results/latent-gan --latent [--control-seeds N] [--fid]
"""

import argparse
import io
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from qhw import gan
from qhw.core.files import write_atomically
from qhw.gan.data import resized

RATES = [(1e-3, 5e-4), (3e-3, 1e-3), (1e-2, 5e-4), (5e-2, 1e-3)]  # generator, discriminator
TUNING_SEED, FID_IMAGES, LATENT_IMAGES = 1000, 500, 4000
GAUSSIANS = {"gaussian": 1, "gaussian-mixture": gan.LatentRecipe().experts}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--steps", type=int, default=2000)
parser.add_argument("--seeds", type=int, default=5)
parser.add_argument("--models", nargs="+", default=gan.MODELS, choices=gan.MODELS)
parser.add_argument("--fid", action="store_true", help="also compute the Inception-v3 FID")
parser.add_argument("--latent", action="store_true")
parser.add_argument("--control-seeds", type=int, default=5, help="with --latent")
options = parser.parse_args()
for unused in ("steps", "models") if options.latent else ("control_seeds",):
    if getattr(options, unused) != parser.get_default(unused):
        parser.error(f"--{unused.replace('_', '-')} is for the other comparison")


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


def papers_comparison() -> pd.DataFrame:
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
        scores = pd.DataFrame(
            [{k: v["value"] for k, v in found["scores"].items()} for found in runs]
        )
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
        axes.fill_between(
            curve.columns, curve.min(), curve.max(), color=line.get_color(), alpha=0.12
        )
        panel.imshow(gan.image_grid(pooled), cmap="gray")
        panel.set(title=name, xticks=[], yticks=[])

    floors = {key: f"{score['floor']:.2f}" for key, score in runs[0]["scores"].items()}
    floors |= {"fid": f"{gan.frechet_distance(other, reference):.0f}"} if options.fid else {}
    axes.axhline(float(floors["digit_frechet"]), color="0.4", linestyle=":", label="real images")
    axes.set(xlabel="training steps", ylabel="Fréchet distance on digit features")
    curves.legend(loc="outside right center", frameon=False)
    curves.savefig(options.folder / "curves.png", dpi=110)
    grids.savefig(options.folder / "images.png", dpi=80)
    return pd.DataFrame([*rows, {"model": "real images", **floors}])


def latent_run(name: str, seed: int) -> tuple[np.ndarray, float]:
    """The images of one model with its defaults, and the CPU seconds that it trained for.

    The controls take the autoencoder of the same seed's LatentQCGAN.
    """
    file = options.folder / "runs" / f"{name}-{seed}.npz"
    saved = options.folder / "runs" / f"model-{seed}.npz"
    if not file.exists():
        train, start = gan.load_images(), time.process_time()
        if name == "latent-qcgan":
            model = gan.LatentQCGAN(seed=seed).fit(train)
            model.save(saved)
        elif name not in GAUSSIANS:
            model = gan.make_gan(name, seed=seed).with_autoencoder_of(gan.QCGAN.load(saved))
            model.fit(train)
        seconds = time.process_time() - start
        if name in GAUSSIANS:
            control = gan.QCGAN.load(saved).gaussian_control
            images = control(train, LATENT_IMAGES, seed, components=GAUSSIANS[name])
        else:
            images = model.sample(LATENT_IMAGES, seed=seed)
        pixels = np.rint(255 * images).astype(np.uint8)
        np.savez_compressed(buffer := io.BytesIO(), images=pixels, seconds=seconds)
        write_atomically(file, buffer.getvalue())
    with np.load(file) as stored:
        return stored["images"] / np.float32(255), float(stored["seconds"])


def inception_of(name: str, images: np.ndarray) -> np.ndarray:
    """Stored, since 4,000 images take ten minutes of one core."""
    file = options.folder / "runs" / f"{name}-inception.npy"
    if not file.exists():
        from qhw.gan.inception import inception_features

        np.save(buffer := io.BytesIO(), inception_features(images))
        write_atomically(file, buffer.getvalue())
    return np.load(file)


def latent_comparison() -> pd.DataFrame:
    """A row for each run, against all 4,000 test images. Training images give the floor."""
    test = gan.load_images(part="test")
    seen = gan.features_of(test, "digit")
    runs = {
        ("latent-qcgan", seed): latent_run("latent-qcgan", seed) for seed in range(options.seeds)
    }
    for name in (*gan.LATENT_MODELS[1:], *GAUSSIANS):
        seeds = range(min(options.seeds, options.control_seeds))
        runs |= {(name, seed): latent_run(name, seed) for seed in seeds}
    real = np.random.default_rng(0).permutation(gan.load_images())[:LATENT_IMAGES]
    runs["real images", 0] = real, np.nan

    rows = []
    for (name, seed), (images, seconds) in runs.items():
        row = {"model": name, "seed": seed, "cpu_seconds": seconds}
        row |= gan.closeness(images, seen, "digit", list(range(10))).scores
        if options.fid and name in ("latent-qcgan", "real images"):
            made = inception_of(f"{name}-{seed}", images)
            row["fid"] = gan.frechet_distance(made, inception_of("test", test))
        rows.append(row)

    grids = Figure(figsize=(11, 6), layout="constrained")
    names = (*gan.LATENT_MODELS, *GAUSSIANS, "real images")
    for name, panel in zip(names, grids.subplots(2, 4).ravel(), strict=True):
        panel.imshow(gan.image_grid(runs[name, 0][0]), cmap="gray")
        panel.set(title=name, xticks=[], yticks=[])
    grids.savefig(options.folder / "images.png", dpi=80)
    return pd.DataFrame(rows).round(3)


table = (latent_comparison() if options.latent else papers_comparison()).fillna("")
write_atomically(options.folder / "table.csv", table.to_csv(index=False))
print(table.to_string(index=False))
