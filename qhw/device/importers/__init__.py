"""Vendors' calibrations, converted to qhw's conventions."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from qhw.core.errors import InputError
from qhw.core.records import parse_json, read_json, validate
from qhw.device.families import UNCHECKED
from qhw.device.importers import braket, google, ibm, iqm, qiskit_target
from qhw.device.importers.objects import document_of, is_target
from qhw.device.model import Device


def import_calibration(data: Any, path: Path, configuration: Any = None) -> Device:
    """Converts the parsed contents of a vendor's file."""
    if isinstance(data, str):  # Braket's properties are often saved as a string that holds JSON
        data = parse_json(data, path)
    convert: Callable[[Any, Path], dict[str, Any]]
    keys = data.keys() if isinstance(data, dict) else set()
    if is_target(data):
        vendor, convert = "Qiskit", qiskit_target.convert
    elif keys and iqm.is_iqms(data):
        vendor, convert = "IQM", iqm.convert
    elif "metrics" in keys:
        vendor, convert = "Google", google.convert
    elif {"qubits", "gates"} <= keys:
        vendor, convert = (
            "IBM",
            partial(ibm.convert, configuration=_configuration(path, configuration)),
        )
    elif "paradigm" in keys:
        vendor, convert = "Amazon Braket", braket.convert
    elif "basis_gates" in keys:
        raise InputError(
            f"{path} is an IBM configuration file, which holds no calibration. "
            "Give the properties file."
        )
    else:
        raise InputError(
            f'{path} is not a qhw device file (with "format": "qhw-device"), a Google calibration, '
            "IBM backend properties, IQM quality metrics or Amazon Braket device properties."
        )
    if configuration is not None and vendor != "IBM":
        raise InputError(f"{path} is from {vendor}, and only IBM's files take a configuration.")
    try:
        fields = convert(data, path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{path} is not a whole {vendor} calibration ({cause}). Download it again."
        ) from error
    return validate(Device, {"noise_range": UNCHECKED} | fields, path)


def import_table(path: Path, configuration: Any = None) -> Device:
    """IBM's calibration table."""
    from qhw.device.importers.ibm_csv import properties_of  # loads pandas

    properties, notes = properties_of(path)
    device = import_calibration(properties, path, configuration)
    source = f"IBM's calibration table, {path.name}"
    return replace(device, source=source, assumptions=(*notes, *device.assumptions))


def configuration_beside(properties: Path) -> Path | None:
    """As IBM names them, conf_NAME.json beside props_NAME.json."""
    beside = properties.parent / properties.name.replace("props_", "conf_", 1)
    return beside if beside != properties and beside.is_file() else None


def _configuration(properties: Path, given: Any) -> dict[str, Any] | None:
    source = configuration_beside(properties) if given is None else given
    if source is None:
        return None
    if isinstance(source, str | os.PathLike):
        data, path = read_json(source), source
    else:
        data, path, _ = document_of(source)
    if not isinstance(data, dict) or not {"basis_gates", "n_qubits"} <= data.keys():
        raise InputError(f"{path} is not an IBM configuration: it lacks basis_gates.")
    return data
