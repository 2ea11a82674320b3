"""What a study would run, without running it."""

import pandas as pd

from qhw.core.errors import DoesNotFitError
from qhw.core.files import PathLike
from qhw.study.cells import Retraining, groups_of
from qhw.study.chance import Chance
from qhw.study.records import CHANCE, CLASSICAL, IDEAL
from qhw.study.resuming import as_begun_in
from qhw.study.specification import Study, load_study
from qhw.study.store import Store, folder_of


def preview_study(study: Study | PathLike, out: PathLike | None = None) -> pd.DataFrame:
    """A row for each listed cell: whether it is done, to do or cannot run, and its `Bill` on a chip."""
    study = load_study(study)
    store, rows = Store(folder_of(study, out)), []
    study, _ = as_begun_in(store.folder, study)
    for model in study.models:
        entry = {"model": model.model, "variant": model.variant}
        if reason := model.why_unavailable():
            rows.append(entry | {"status": f"skipped. {reason}"})
        for group in groups_of(study, model):
            for name, where in group.cells.items():
                if name in group.further or isinstance(where, Retraining):
                    continue
                row: dict = entry | {"device": IDEAL if where else CLASSICAL, "seed": group.seed}
                row |= {"status": "done" if store.is_done(name) else "to do"}
                row |= {"shots": where.shots} if where else {}
                if isinstance(where, Chance):
                    row["device"] = CHANCE
                elif where and where.device and where.noise:
                    row |= {"device": where.device.name, "mitigation": where.mitigation}
                    row |= where.label._asdict()
                    try:
                        row["bill"] = model.bill(where.device, where.shots, where.mitigation)
                    except DoesNotFitError as error:
                        row["status"] = f"does not fit: {'; '.join(error.reasons)}"
                rows.append(row)
    noises = ["noise_scale", "without", "noise"] if study.noise else ["noise_scale", "without"]
    columns = ["model", "variant", "device", *noises, "shots", "mitigation", "seed"]
    table = pd.DataFrame(rows, columns=[*columns, "status", "bill"], dtype=object)
    return table.where(table.notna(), None)
