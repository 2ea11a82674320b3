"""Inception-v3's pooled features, for the FID. Importing this loads TensorFlow.

The weights are torchvision's, so scores differ from those made with the original FID weights.
"""

from functools import cache

import numpy as np

from qhw.core.errors import InputError, PlatformError
from qhw.training.backend import Tensor, tf

REPOSITORY = "timm/inception_v3.tv_in1k"

_STEM = [
    "Conv2d_1a_3x3",
    "Conv2d_2a_3x3",
    "Conv2d_2b_3x3",
    "max",
    "Conv2d_3b_1x1",
    "Conv2d_4a_3x3",
    "max",
]
_UNPADDED = {"Conv2d_1a_3x3": 2, "Conv2d_2a_3x3": 1, "Conv2d_4a_3x3": 1}  # and their strides
# Each block's branches, as the endings of their layers' names. "a+b" are two side by side.
_A = ["1x1", "5x5_1 5x5_2", "3x3dbl_1 3x3dbl_2 3x3dbl_3", "mean _pool"]
_B = ["3x3", "3x3dbl_1 3x3dbl_2 3x3dbl_3", "max"]
_C = ["1x1", "7x7_1 7x7_2 7x7_3", "7x7dbl_1 7x7dbl_2 7x7dbl_3 7x7dbl_4 7x7dbl_5", "mean _pool"]
_D = ["3x3_1 3x3_2", "7x7x3_1 7x7x3_2 7x7x3_3 7x7x3_4", "max"]
_E = ["1x1", "3x3_1 3x3_2a+3x3_2b", "3x3dbl_1 3x3dbl_2 3x3dbl_3a+3x3dbl_3b", "mean _pool"]
_BLOCKS = {"5b": _A, "5c": _A, "5d": _A, "6a": _B, "6b": _C, "6c": _C, "6d": _C, "6e": _C}
_BLOCKS |= {"7a": _D, "7b": _E, "7c": _E}
_UNPADDED |= {
    f"Mixed_{block}.branch{branch.split()[-1]}": 2
    for block in ("6a", "7a")
    for branch in _BLOCKS[block]
}


def inception_features(images: np.ndarray) -> np.ndarray:
    """[count, 2048], for grey images from 0 to 1. About ten images a second on two cores."""
    _weights()
    return np.concatenate([_network(images[at : at + 16]) for at in range(0, len(images), 16)])


@tf.function(autograph=False, input_signature=[tf.TensorSpec([None] * 3)])
def _network(images: Tensor) -> Tensor:
    maps = tf.tile(tf.image.resize(images[..., None], (299, 299)) * 2 - 1, [1, 1, 1, 3])
    for name in _STEM:
        maps = _layer(maps, "", name)
    for block, branches in _BLOCKS.items():
        outputs = []
        for branch in branches:
            output = maps
            for step in branch.split():
                parts = [_layer(output, f"Mixed_{block}.branch", name) for name in step.split("+")]
                output = tf.concat(parts, -1)
            outputs.append(output)
        maps = tf.concat(outputs, -1)
    return tf.reduce_mean(maps, (1, 2))


def _layer(maps: Tensor, prefix: str, name: str) -> Tensor:
    if name == "max":
        return tf.nn.max_pool2d(maps, 3, 2, "VALID")
    if name == "mean":
        return tf.nn.avg_pool2d(tf.pad(maps, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 1, "VALID")
    name, weights = prefix + name, _weights()
    scale = weights[f"{name}.bn.weight"] / np.sqrt(weights[f"{name}.bn.running_var"] + 1e-3)
    kernel = weights[f"{name}.conv.weight"].transpose(2, 3, 1, 0) * scale
    bias = weights[f"{name}.bn.bias"] - scale * weights[f"{name}.bn.running_mean"]
    padding = "VALID" if name in _UNPADDED else "SAME"
    return tf.nn.relu(
        tf.nn.bias_add(tf.nn.conv2d(maps, kernel, _UNPADDED.get(name, 1), padding), bias)
    )


@cache
def _weights() -> dict[str, np.ndarray]:
    try:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file
    except ImportError as error:
        raise PlatformError(
            'The FID needs an extra. In qhw\'s folder: pip install ".[fid]"'
        ) from error
    try:
        return load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise InputError(
            f"Cannot download Inception-v3 ({REPOSITORY}, 96 MB, needed once) from huggingface.co: "
            f"{str(error).splitlines()[0]} Without a network, use digit_frechet_distance."
        ) from error
