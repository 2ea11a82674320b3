"""Devices from the SDKs that the ordinary tests do not install."""

import json
from dataclasses import replace
from unittest.mock import Mock

import pytest

import qhw
from qhw.core.errors import InputError
from qhw.device import load_devices


@pytest.mark.parametrize(
    "file",
    ["iqm/garnet_2026-05-05", "rigetti/ankaa-3_2026-04-01", "ionq/forte-enterprise_2026-05-03"],
)
def test_a_braket_device_and_its_properties_equal_their_file(shared_data, file):
    AwsDevice = pytest.importorskip("braket.aws").AwsDevice
    from braket.schema_common import BraketSchemaBase

    path = shared_data / "calibrations" / f"{file}.json"
    wanted, text = qhw.load_device(path), path.read_text()
    session = Mock(region="eu-north-1")
    session.get_device.return_value = {
        "deviceName": "My Chip",
        "deviceType": "QPU",
        "deviceCapabilities": text,
    }
    device = AwsDevice("arn:aws:braket:eu-north-1::device/qpu/made/up", session)
    properties = BraketSchemaBase.parse_raw_schema(text)
    assert qhw.load_device(device).name == f"{file.split('/')[0]}-my-chip"
    for form in (device, properties, properties.dict(), json.loads(text)):
        [found] = load_devices(form)
        assert replace(found, name=wanted.name, source=wanted.source) == wanted


def test_brakets_simulator_is_no_chip():
    LocalSimulator = pytest.importorskip("braket.devices").LocalSimulator
    with pytest.raises(InputError, match="qhw reads IQM, Rigetti and IonQ"):
        qhw.load_device(LocalSimulator())
