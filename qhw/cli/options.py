"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from qhw.core.errors import InputError, unknown

DeviceName = Annotated[str | None, typer.Option("--device", help="A catalogue name or a file.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]
NoiseScale = Annotated[float, typer.Option(help="Multiplies the device's error rates.")]
Mitigation = Annotated[
    str | None,
    typer.Option(help="Such as readout, zne, rescale, pec, twirl, dd, or several joined by +."),
]
Decoupling = Annotated[
    str | None, typer.Option(help="XX or XY4: echo pulses, in the gaps where they pay.")
]
Twirling = Annotated[
    int | None,
    typer.Option(min=1, metavar="INSTANCE", help="Random Paulis around the two-qubit gates."),
]
AsIs = Annotated[bool, typer.Option("--as-is", help="The circuit is native: do not change it.")]
Export = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Also write the job for the real chip.")
]
Route = Annotated[
    str | None,
    typer.Option(help="The vendor's format: ibm, google, braket, iqm, ionq or quantinuum."),
]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="NAME=VALUE", help="A symbol's value; may be repeated."),
]


def noise_of(scale: float) -> Any:
    from qhw.noise import Noise

    return None if scale == 1 else Noise(scale)


def params_of(settings: list[str] | None, circuit: Any = None) -> dict[str, float]:
    """Given the circuit, refuses a name that is not one of its symbols."""
    params: dict[str, float] = {}
    for setting in settings or ():
        name, _, value = setting.rpartition("=")
        if name.strip() in params:
            raise InputError(f"--param gives {name.strip()} twice. Keep one.")
        try:
            params[name.strip()] = float(value if name else "")
        except ValueError:
            raise InputError(
                f"--param takes NAME=NUMBER, as in theta=0.5, not {setting!r}."
            ) from None
    if params and circuit is not None:
        from qhw.circuit.dynamic import lower_any

        symbols = lower_any(circuit, channels=True).symbols
        for name in (name for name in params if name not in symbols):
            if not symbols:
                raise InputError(f"--param gives {name}, but the circuit has no symbols.")
            raise unknown("--param", name, symbols)
    return params


def required_device(device: str | None) -> str:
    if device is None:
        raise InputError("A job for a chip needs a device. Give --device.")
    return device
