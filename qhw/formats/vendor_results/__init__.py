"""Vendors' results, each in the bit order that its format defines. No vendor's SDK is imported."""

from typing import Any

from qhw.core.records import refusing_malformed
from qhw.formats.vendor_results import braket, google, ibm, ionq, iqm, quantinuum
from qhw.formats.vendor_results.plain import read_plain_counts
from qhw.formats.vendor_results.shots import Shots

__all__ = ["Shots", "read_plain_counts", "read_results"]

# Those that go by the shape of the values come last.
_READERS = (google, braket, ibm, ionq, quantinuum, iqm)


def read_results(data: Any) -> list[Shots] | None:
    """One for each circuit and row of parameters; None if it is no vendor's object or document."""
    if isinstance(data, Shots):
        return [data]
    for reader in _READERS:
        with refusing_malformed(f"{reader.ORIGIN} is not whole"):
            if (found := reader.read(data)) is not None:
                return found
    return None
