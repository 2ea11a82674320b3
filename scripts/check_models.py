"""Checks every model against every device, as `tox -e devices`. Only ibm-manila is too small."""

import sys

from qhw.compiler import ranked
from qhw.study import FusionModel, GanModel, QsvmModel

unfit = []
for model in (GanModel(), QsvmModel(), FusionModel()):
    for found in ranked(model.compiled, None):
        verdict = f"{found.estimated_success:.3f}" if found else "; ".join(found.reasons)
        print(f"{model.model:<8}{found.device:<20}{verdict}")
        unfit += [] if found else [(model.model, found.device)]
sys.exit(unfit != [("fusion", "ibm-manila")])
