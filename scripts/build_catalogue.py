"""Rebuilds devices/ from the vendors' files: python scripts/build_catalogue.py CALIBRATIONS

CALIBRATIONS holds google/, with the calibration files of cirq-google 1.7.0, and ibm/, with the
props_NAME.json files of qiskit-ibm-runtime 0.52.1.
"""

import sys
from dataclasses import replace
from pathlib import Path

import qhw

GOOGLE = "Google Quantum AI, in cirq-google 1.7.0 (Apache-2.0)"
IBM = "IBM Quantum, in qiskit-ibm-runtime 0.52.1 (Apache-2.0)"
IMPORTED = {
    "google-willow": ("google/willow_pink_d7v1-2024_08_16_calibration.json", GOOGLE),
    "ibm-manila": ("ibm/props_manila.json", IBM),
    "ibm-kingston": ("ibm/props_kingston.json", IBM),
}


def main(calibrations: Path) -> None:
    catalogue = Path(__file__).parent.parent / "devices"
    for name, (file, credit) in IMPORTED.items():
        device = qhw.load_device(calibrations / file)
        device = replace(device, name=name, source=f"{credit}: {Path(file).name}")
        qhw.save_device(device, catalogue / f"{name}.json")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
