"""A training curve as files."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from qhw.core.tables import write_csv
from qhw.device.chart import save_figure


def write_curve(curve: dict[int, float], folder: Path) -> None:
    write_csv(folder / "curve.csv", pd.DataFrame(curve.items(), columns=["step", "digit_frechet"]))
    axes = Figure(figsize=(6, 4), layout="constrained").subplots()
    axes.loglog(list(curve), list(curve.values()), marker="o")
    axes.set(xlabel="training steps", ylabel="Fréchet distance on digit features")
    save_figure(axes, folder / "curve.png")
