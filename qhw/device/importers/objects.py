"""The SDKs' objects as the documents that they would be saved as. No SDK is imported."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from qhw.core.errors import InputError


class Document(NamedTuple):
    """`name` stands where a file's would, in the device's name and in messages."""

    data: Any
    name: Path
    configuration: Any = None


def document_of(thing: Any) -> Document:
    """A Qiskit `Target` has no saved form, and stays as it is."""
    packages = {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}
    own = getattr(thing, "name", None)
    name = own if isinstance(own, str) and own.strip() else type(thing).__name__
    path = Path(re.sub(r"\W+", "-", name.lower()).strip("-") or "device")
    if is_target(thing):
        return Document(thing, path)
    if "qiskit_ibm_runtime" in packages and hasattr(thing, "target") and thing.properties():
        return Document(thing.properties().to_dict(), path, thing.configuration().to_dict())
    if "qiskit" in packages and hasattr(thing, "target"):
        return Document(thing.target, path)
    if packages & {"qiskit", "qiskit_ibm_runtime", "qiskit_aer"} and hasattr(thing, "to_dict"):
        return Document(thing.to_dict(), path)
    if "braket" in packages and hasattr(properties := getattr(thing, "properties", thing), "json"):
        return Document(json.loads(properties.json()), path if own else Path("device"))
    if "cirq_google" in packages and hasattr(
        metrics := getattr(thing, "calibration", thing), "to_proto"
    ):
        return Document(metrics._json_dict_(), path)
    if "iqm" in packages and hasattr(thing, "model_dump"):
        return Document(thing.model_dump(), Path("device"))
    if "iqm" in packages and isinstance(thing, Mapping):  # from get_calibration_quality_metrics
        return Document({"observations": list(_leaves(thing))}, Path("device"))
    if isinstance(thing, Mapping):
        return Document(dict(thing), Path("dictionary"))
    raise InputError(
        "A device is a name, a path, a qhw.Device, a Qiskit backend or Target, or a vendor's "
        f"properties, not {thing!r:.60}."
    )


def is_target(thing: Any) -> bool:
    return hasattr(thing, "operation_names") and hasattr(thing, "timing_constraints")


def _leaves(tree: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for node in tree.values():
        yield from _leaves(node) if isinstance(node, Mapping) else [node.model_dump()]
