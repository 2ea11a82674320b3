"""Rebuilds qhw/gan/data/: python scripts/build_mnist.py MNIST

MNIST holds the four standard gzipped IDX files. This writes the bundled subset, and trains the
digit classifier on the training images that are not in that subset.
"""

import gzip
import sys
from pathlib import Path

import keras
import numpy as np

TRAIN, VALIDATION, TEST = 1000, 200, 400  # images of each digit


def read(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    images, labels = (
        np.frombuffer(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8)
        for name in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 28, 28), labels[8:]


def rank_within_digit(labels: np.ndarray) -> np.ndarray:
    return np.cumsum(np.eye(10, dtype=int)[labels], axis=0)[np.arange(len(labels)), labels] - 1


def train_classifier(images: np.ndarray, labels: np.ndarray) -> keras.Model:
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.layers.Conv2D(16, 5, strides=2, activation="relu"),
            keras.layers.Conv2D(32, 4, strides=2, activation="relu"),
            keras.layers.Flatten(),
            keras.layers.Dropout(0.3),
            keras.layers.Dense(64, activation="relu"),
            keras.layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(images[..., None] / 255, labels, batch_size=128, epochs=6, verbose=2)
    return model


def main(folder: Path) -> None:
    out = Path(__file__).parent.parent / "qhw" / "gan" / "data"
    (images, labels), (test_images, test_labels) = read(folder, "train"), read(folder, "t10k")
    rank = rank_within_digit(labels)
    train, unused = rank < TRAIN, rank >= TRAIN + VALIDATION
    validation, test = ~train & ~unused, rank_within_digit(test_labels) < TEST
    np.savez_compressed(
        out / "mnist.npz",
        train_images=images[train],
        train_labels=labels[train],
        validation_images=images[validation],
        validation_labels=labels[validation],
        test_images=test_images[test],
        test_labels=test_labels[test],
    )
    model = train_classifier(images[unused], labels[unused])
    print(
        "test loss, accuracy:", model.evaluate(test_images[..., None] / 255, test_labels, verbose=0)
    )
    np.savez_compressed(out / "classifier.npz", *model.get_weights())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
