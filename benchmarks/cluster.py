"""A study on one and on two single-threaded Dask workers, both warmed up."""

import os
import tempfile

from distributed import LocalCluster

from benchmarks.timing import once, shown, table
from qhw.study import QsvmModel, Study, run_study


def seconds(workers: int) -> float:
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, **options) as cluster:
        for seeds in (range(2), range(2, 14)):
            study = Study(
                name="scaling",
                devices="ibm-kingston",
                noise_scales=[1, 3],
                seeds=list(seeds),
                search=False,
                models=QsvmModel(),
            )
            with tempfile.TemporaryDirectory() as folder:
                taken, results = once(
                    lambda s=study, f=folder: run_study(s, f, scheduler=cluster.scheduler_address)
                )
            assert not results.failures()
    return taken


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    one, two = seconds(1), seconds(2)
    table(
        "The cells of a study",
        ["one worker", "two workers", "ratio"],
        [[shown(one), shown(two), f"{one / two:.2f}x"]],
    )
