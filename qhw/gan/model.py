"""`QCGAN`."""

import io
import math
from collections.abc import Iterable, Mapping
from typing import Any

import cirq
import numpy as np
from scipy.special import expit

from qhw import saving, training
from qhw.compiler import Compiled, compiled_once
from qhw.core import limits
from qhw.core.archive import load_archive, rebuilding, require_shapes, save_archive
from qhw.core.errors import InputError, require_count, unknown
from qhw.core.files import PathLike
from qhw.core.seeds import Seed, random_generator
from qhw.device import DeviceLike, as_begun, is_catalogued, load_device
from qhw.engines import states
from qhw.gan.base import GAN
from qhw.gan.circuit import generator_circuit, latent_names
from qhw.noise import Noise, Target, noise_or_default, program_of
from qhw.simulate import MitigationLike, Request

FORMAT, VERSION = "qhw-gan", 1
READOUTS = ("probabilities", "expectations", "amplitudes")
RESCALE = "rescale"
_RESCALE_POINTS = 64
_LEAST_SIGNAL = 1e-3  # so that rescaling never divides by zero, or turns the signal over
FAST_ENGINE = "batched-state-vector"

AUTHORS: dict[str, Any] = {
    **{
        "qubits": 5,
        "readout": "amplitudes",
        "latent_range": math.pi / 2,
        "steps": 370,
        "batch_size": 16,
    },
    **{"optimiser": "sgd", "generator_rate": 0.7, "discriminator_rate": 0.01},
    **{"discriminator": (64, 32), "slope": 0.0, "real_label": 1.0},
    **{"averaging": 0.0, "smoothing": 0.0, "start_at_mean": False},
}
"""The settings of the authors' script, which trains on the digit 0 at 16 × 16."""

_CIRCUIT = ("qubits", "layers", "entangling")
_OWN = (
    *("qubits", "layers", "readout", "entangling", "frozen", "latent_range"),
    *("shots", "engine", "device", "noise"),
)


class QCGAN(GAN):
    """A circuit and one dense layer generate images; a classical network discriminates.

    Args:
        qubits: The paper has 5. On validation images, 6 halved the Fréchet distance.
        readout: What the dense layer sees: all 2^n "probabilities" as 2^n p − 1; the n
            "expectations" of Z, as in the paper's text; or the real parts of the 2^n "amplitudes",
            as in the authors' script, which no chip can measure.
        entangling, frozen: Two controls: the circuit without its controls, and the circuit left at
            its random initial angles.
        latent_range: The latent variables are uniform within ± this.
        device, noise, shots: Train under this device's noise, with this many shots an image.
        engine: The `QuantumLayer`'s. Without a device the default is "batched-state-vector", which
            gives the result of "tfq-adjoint" many times sooner.
        recipe: Any fields of `Recipe`, such as `steps`.

    Attributes:
        angles_: The trained weights of the circuit, by symbol.
        kernel_, bias_: Those of the dense layer.
    """

    def __init__(
        self,
        qubits: int = 6,
        layers: int = 4,
        *,
        readout: str = "probabilities",
        entangling: bool = True,
        frozen: bool = False,
        latent_range: float = math.pi,
        device: DeviceLike | None = None,
        noise: Noise | None = None,
        shots: int | None = None,
        engine: str | None = None,
        seed: int | None = None,
        **recipe: Any,
    ) -> None:
        super().__init__(seed, **recipe)
        if readout not in READOUTS:
            raise unknown("readout", readout, READOUTS)
        if not 0 < latent_range < math.inf:
            raise InputError(f"latent_range must be above 0, not {latent_range!r}.")
        if readout != "expectations":
            require_count("qubits", qubits, limits.LAYER_PROBABILITY_QUBITS)
        self.circuit = generator_circuit(qubits, layers, entangling=entangling)
        self.qubits = self.latent_size = int(qubits)
        self.layers, self.readout, self.latent_range = int(layers), readout, latent_range
        self.entangling, self.frozen = entangling, frozen
        if device is None and noise is not None:
            raise InputError("noise= changes a device's noise. Give device= too.")
        self.device = None if device is None else load_device(device)
        self.noise = None if noise is None else noise_or_default(noise)
        self.shots = None if shots is None else require_count("shots", shots, limits.SHOTS)
        self.engine = engine
        self._require_measurable(device, noise, shots)
        self._saved_gates: Compiled | None = None
        self._from_catalogue = self.device is not None and is_catalogued(self.device)

    @classmethod
    def authors(cls, **changes: Any) -> "QCGAN":
        """With the settings of the authors' script, but for its division by the batch's maximum."""
        return cls(**AUTHORS | changes)

    def sample(
        self,
        count: int,
        device: DeviceLike | Compiled | None = None,
        *,
        shots: int | None = None,
        noise: Noise | None = None,
        mitigation: MitigationLike = None,
        engine: str | None = None,
        seed: Seed = None,
    ) -> np.ndarray:
        """Images as [count, height, width] from 0 to 1, ideally or on a device. Needs no TensorFlow.

        One seed gives the same latent variables on every device, so images can be compared in
        pairs. `shots` is for each image; the other options are those of `qhw.probabilities`.

        Args:
            device: Or a `Compiled` of this circuit, such as `compiled(a).with_device(b)`.
            mitigation: Also "rescale", alone or as in "readout+rescale", which divides the signal
                by the share of it that the device is predicted to keep.
        """
        self._require_measurable(device, noise, shots, mitigation)
        rng = random_generator(seed)
        request = self.request(count, device, shots=shots, mitigation=mitigation, seed=rng)
        if self.readout == "amplitudes":
            return self.images(states(self.circuit, request.params or {}, engine).real)
        kept = self.signal_kept(request.target, mitigation, noise, engine)
        return self.images(request.simulate(noise, engine, rng).value, kept)

    def request(
        self,
        count: int,
        device: DeviceLike | Compiled | None = None,
        *,
        shots: int | None = None,
        mitigation: MitigationLike = None,
        seed: Seed = None,
    ) -> Request:
        """What must run for that many images. `images` turns its result into them."""
        self._require_measurable(device, shots, mitigation)
        latent = self._latent(self._require_count(count), random_generator(seed))
        params = self.angles_ | dict(zip(latent_names(self.qubits), latent.T, strict=True))
        target = self.circuit if device is None else self.compiled(device)
        return Request(
            target, self._observables(), params, shots, _split_off_rescale(mitigation)[1]
        )

    def images(self, readout: np.ndarray, signal_kept: float = 1.0) -> np.ndarray:
        """From the circuit's readout as [count, values], wherever it was measured."""
        signal = (self._signal(readout) / signal_kept).astype(np.float32)
        return self._pictures(self._activated(signal @ self.kernel_ + self.bias_))

    def squared_error_slopes(self, noisy: np.ndarray, ideal: np.ndarray) -> np.ndarray:
        """About those of the images' squared error, by each value of the noisy readout."""
        return (self.images(noisy) - self.images(ideal)).reshape(len(noisy), -1) @ self.kernel_.T

    def signal_kept(
        self,
        target: Target,
        mitigation: MitigationLike,
        noise: Noise | None = None,
        engine: str | None = None,
    ) -> float:
        """What "rescale" divides by: the slope of the noisy signal against the ideal, at 64 points."""
        if not _split_off_rescale(mitigation)[0]:
            return 1.0
        if not isinstance(target, Compiled):
            raise InputError("Rescaling needs a device. Give device=.")
        ideal = self._signal(self.request(_RESCALE_POINTS, seed=0).simulate().value)
        request = self.request(_RESCALE_POINTS, target, mitigation=mitigation, seed=0)
        noisy = self._signal(request.simulate(noise, engine, 0).value)
        return max(_LEAST_SIGNAL, float((noisy * ideal).sum() / (ideal**2).sum()))

    def compiled(self, device: DeviceLike | Compiled) -> Compiled:
        """The generator's circuit on that device, with its symbols and without spare qubits."""
        if isinstance(device, Compiled):
            return device
        device = load_device(device)
        if self._saved_gates and self._saved_gates.device == device:
            return self._saved_gates
        return compiled_once(self.circuit, device, False)

    def settings(self) -> dict[str, Any]:
        return super().settings() | saving.to_data({name: getattr(self, name) for name in _OWN})

    def save(self, path: PathLike | io.BytesIO) -> None:
        """Writes an .npz file. It keeps the gates and qubits that the model was trained on."""
        self._require_count(1)
        record = {
            "settings": self.settings(),
            "compiled": self.device and self.compiled(self.device),
            "angles": self.angles_,
            "image_shape": self.image_shape_,
            "parameters": self.parameters_,
            "curve": list(self.curve_.items()),
            "kept_step": self.kept_step_,
        }
        arrays = {"kernel": self.kernel_, "bias": self.bias_, "losses": self.losses_}
        save_archive(path, FORMAT, VERSION, saving.to_data(record), arrays | self._fixed_arrays())

    @classmethod
    def load(cls, path: PathLike | io.BytesIO) -> "QCGAN":
        """Reads a saved `QCGAN` or `LatentQCGAN`, as the one that it is."""
        record, arrays = load_archive(path, FORMAT, VERSION)
        with rebuilding(path, "saved GAN"):
            record, settings = saving.from_data(record), saving.from_data(record["settings"])
            kinds = {kind.__name__: kind for kind in QCGAN.__subclasses__()} | {"QCGAN": QCGAN}
            model = kinds.get(settings.pop("kind", None), cls)(**settings)
            if model.device:
                model._saved_gates = record["compiled"]
                program_of(record["compiled"])  # fails if its gates do not fit its chip
            model.angles_ = {name: float(record["angles"][name]) for name in model._weight_names()}
            model.curve_ = dict(record["curve"])
            height, width = (require_count("a side", side) for side in record["image_shape"])
            model.image_shape_ = height, width
            values = model.qubits if model.readout == "expectations" else 2**model.qubits
            model._take_fixed_arrays(arrays)
            model._require_outputs(arrays, values)
            model.kept_step_ = record.get("kept_step", model.recipe.steps)
            model.parameters_ = tuple(record["parameters"])
            model.kernel_, model.bias_, model.losses_ = (
                arrays[k] for k in ("kernel", "bias", "losses")
            )
        return model

    def _networks(self, targets: np.ndarray, rng: np.random.Generator) -> tuple[Any, Any]:
        from qhw.gan import networks

        if self.readout == "amplitudes" and self.engine is not None:
            raise InputError("Amplitudes have an engine of their own. Leave engine out.")
        inputs, seed = latent_names(self.qubits), int(rng.integers(2**31))
        if self.readout == "amplitudes":
            from qhw.gan.amplitudes import AmplitudeLayer

            quantum: Any = AmplitudeLayer(self.circuit, inputs, self._weight_names(), seed)
        else:
            target = self.circuit if self.device is None else self.compiled(self.device)
            engine = self.engine or (None if self.device else FAST_ENGINE)
            options: dict[str, Any] = {"noise": self.noise, "shots": self.shots, "engine": engine}
            quantum = training.QuantumLayer(
                target, self._observables() or "probabilities", inputs, seed=seed, **options
            )
            quantum.rng = rng  # so that a checkpoint covers the shots
        quantum.trainable = not self.frozen
        at_zero, at_one = self._signal(np.arange(2.0))  # the signal is linear in the readout
        scaling = networks.layers.Rescaling(at_one - at_zero, at_zero)
        return self._completed([quantum, scaling], targets, rng)

    def _activated(self, outputs: np.ndarray) -> np.ndarray:
        """What the generator's last layer makes of its dense part's outputs."""
        return expit(outputs)

    def _require_outputs(self, arrays: Mapping[str, np.ndarray], inputs: int) -> None:
        pixels = math.prod(self.image_shape_)
        require_shapes(arrays, {"kernel": (inputs, pixels), "bias": (pixels,)})

    def _chip(self) -> dict[str, Any]:
        gates = self.device and self.compiled(self.device)
        return saving.to_data({"compiled": gates, "catalogued": self._from_catalogue})

    def _take_chip(self, record: dict[str, Any], path: PathLike) -> None:
        before = saving.from_data(record["settings"])
        if self.device is None or before.get("device") is None:
            return
        if any(before[name] != getattr(self, name) for name in _CIRCUIT):
            return  # it is another circuit's, and will be refused
        catalogued = bool(record.get("catalogued", True))  # qhw 0.1 kept neither this nor the gates
        if catalogued:
            self.device = as_begun(self.device, before["device"], path)
        if self.device == before["device"]:
            self._from_catalogue = catalogued
            self._saved_gates = saving.from_data(record).get("compiled") or self._saved_gates

    def _take_gates_of(self, trained: "QCGAN") -> None:
        """On that model's device, runs the gates and qubits that it was trained on."""
        if trained.device and all(getattr(self, n) == getattr(trained, n) for n in _CIRCUIT):
            self._saved_gates = trained.compiled(trained.device)

    def _keep(self, generator: Any) -> None:
        quantum, _, head = generator.layers
        self.angles_ = dict(zip(self._weight_names(), quantum.angles.numpy().tolist(), strict=True))
        self.kernel_, self.bias_ = (part.numpy() for part in head.folded())

    def _weight_names(self) -> list[str]:
        return [
            f"w{index}"
            for index in range(self.layers * (3 * self.qubits if self.qubits > 1 else 2))
        ]

    def _observables(self) -> list[cirq.Operation] | None:
        line = cirq.LineQubit.range(self.qubits)
        return [cirq.Z(qubit) for qubit in line] if self.readout == "expectations" else None

    def _signal(self, readout: np.ndarray) -> np.ndarray:
        """Unscaled probabilities are so small that the images stay a blur."""
        return 2.0**self.qubits * readout - 1 if self.readout == "probabilities" else readout

    def _require_measurable(self, *options: object) -> None:
        if self.readout == "amplitudes" and any(option is not None for option in options):
            raise InputError(
                "A chip gives only bits, so it cannot read out amplitudes, and shots and noise have "
                'no meaning for them. Train with readout="probabilities" or "expectations".'
            )


def _split_off_rescale(mitigation: MitigationLike) -> tuple[bool, MitigationLike]:
    """Whether "rescale" is asked for, and the other mitigations, which the plan applies."""
    if isinstance(mitigation, str) or not isinstance(mitigation, Iterable):
        mitigation = [mitigation] if mitigation else []
    methods: list[Any] = []
    for method in mitigation:
        methods += method.split("+") if isinstance(method, str) else [method]
    others = [method for method in methods if method != RESCALE]
    all_named = all(isinstance(method, str) for method in others)
    return RESCALE in methods, ("+".join(others) or None) if all_named else others
