"""Vendors' calibration files, converted to qhw's conventions."""

from pathlib import Path
from typing import Any

from qhw.core.errors import InputError
from qhw.core.records import validate
from qhw.device.importers import google, ibm
from qhw.device.model import Device


def import_calibration(data: Any, path: Path) -> Device:
    """Converts the parsed contents of a vendor's file."""
    keys = data.keys() if isinstance(data, dict) else set()
    if "metrics" in keys:
        vendor, convert = "Google", google.convert
    elif {"qubits", "gates"} <= keys:
        vendor, convert = "IBM", ibm.convert
    elif "basis_gates" in keys:
        raise InputError(
            f"{path} is an IBM configuration file, which holds no calibration. "
            "Give the properties file."
        )
    else:
        raise InputError(
            f'{path} is not a qhw device file (with "format": "qhw-device"), a Google calibration '
            "or IBM backend properties."
        )
    try:
        fields = convert(data, path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{path} is not a whole {vendor} calibration ({cause}). Download it again."
        ) from error
    return validate(Device, fields, path)
