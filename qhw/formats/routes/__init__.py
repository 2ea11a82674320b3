"""Compiled circuits as each vendor takes them."""

from qhw.device import Device
from qhw.formats.routes.batch import Batch, batch
from qhw.formats.routes.braket import BRAKET
from qhw.formats.routes.google import GOOGLE
from qhw.formats.routes.ibm import IBM
from qhw.formats.routes.inputs import with_plain_inputs, with_values
from qhw.formats.routes.ionq import IONQ
from qhw.formats.routes.iqm import IQM
from qhw.formats.routes.quantinuum import QUANTINUUM
from qhw.formats.routes.route import Native

__all__ = ["ROUTES", "Batch", "Native", "batch", "routes_for", "with_plain_inputs", "with_values"]

ROUTES = {
    "ibm": IBM,
    "google": GOOGLE,
    "iqm": IQM,
    "ionq": IONQ,
    "quantinuum": QUANTINUUM,
    "braket": BRAKET,
}


def routes_for(device: Device) -> list[str]:
    """The names of those that lead to a chip with its gates, the maker's own first."""
    return [name for name, route in ROUTES.items() if route.serves(device)]
