"""One whole training step of the paper's GAN at batch 64, ideal and under ibm-kingston's noise."""

import time
from typing import Any

import numpy as np

import qhw
from benchmarks.timing import ratio, shown, table, timed
from qhw import gan

IMAGES, DEVICE = gan.load_images(), "ibm-kingston"


def our_step(**options: Any) -> tuple[float, gan.QCGAN]:
    times: list[float] = []
    model = gan.QCGAN(5, steps=60, seed=0, **options).fit(
        IMAGES, lambda *_: times.append(time.perf_counter())
    )
    return float(np.median(np.diff(times))), model


def pennylane_step(model: gan.QCGAN) -> float:
    """The same networks and losses in JAX. Plain gradient steps stand for Adam's, and cost less."""
    import jax
    import jax.numpy as jnp

    from benchmarks.jax_peers import pennylane_probabilities

    names = [*(f"z{k}" for k in range(5)), *model.angles_]
    probabilities = pennylane_probabilities(model.compiled(DEVICE), names)

    def generate(made: Any, latent: Any) -> Any:
        found = jax.vmap(lambda z: probabilities(jnp.concatenate([z, made[0]])))(latent)
        return jax.nn.sigmoid((32 * found - 1) @ made[1] + made[2])

    def loss(judging: Any, images: Any, label: float) -> Any:
        for kernel in judging[:-1]:
            images = jax.nn.leaky_relu(images @ kernel, 0.2)
        logits = images @ judging[-1]
        return jnp.mean(jax.nn.softplus(logits) - label * logits)

    @jax.jit
    def step(made: Any, judging: Any, real: Any, latent: Any) -> Any:
        def moved(weights: Any, slopes: Any) -> Any:
            return jax.tree.map(lambda w, g: w - 0.01 * g, weights, slopes)

        fake, back = jax.vjp(lambda weights: generate(weights, latent), made)
        judging = moved(judging, jax.grad(lambda j: loss(j, real, 0.9) + loss(j, fake, 0))(judging))
        return moved(made, back(jax.grad(loss, 1)(judging, fake, 1))[0]), judging, fake

    params = model.request(64, seed=0).params
    made = [jnp.asarray(list(model.angles_.values())), model.kernel_, model.bias_]
    judging = [jnp.full(shape, 0.01) for shape in ((784, 128), (128, 64), (64, 1))]
    arguments = (
        made,
        judging,
        IMAGES[:64].reshape(64, -1),
        np.column_stack([params[n] for n in names[:5]]),
    )
    jax.block_until_ready(step(*arguments))
    seconds, (*_, fake) = timed(lambda: jax.block_until_ready(step(*arguments)), 3)
    np.testing.assert_allclose(fake, model.sample(64, DEVICE, seed=0).reshape(64, -1), atol=1e-3)
    return seconds


if __name__ == "__main__":
    noisy, model = our_step(device=qhw.load_device(DEVICE))
    steps = {"qhw, noisy": noisy, "qhw, ideal": our_step()[0]}
    steps["qhw, ideal on TensorFlow Quantum"] = our_step(engine="tfq-adjoint")[0]
    steps["PennyLane with JAX, noisy"] = pennylane_step(model)
    table(
        "A GAN step",
        ["run", "time", "over qhw's noisy step"],
        ([n, shown(s), ratio(s, noisy)] for n, s in steps.items()),
    )
