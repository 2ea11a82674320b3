"""A training curve as files."""

import io

import pandas as pd
from matplotlib.figure import Figure

from qhw.core.tables import csv_text


def curve_files(curve: dict[int, float], features: str) -> dict[str, str | bytes]:
    """The contents of curve.csv and curve.png, for a Fréchet distance on these features."""
    table = pd.DataFrame(curve.items(), columns=["step", f"{features}_frechet"])
    figure, picture = Figure(figsize=(6, 4), layout="constrained"), io.BytesIO()
    axes = figure.subplots()
    axes.loglog(list(curve), list(curve.values()), marker="o")
    axes.set(xlabel="training steps", ylabel=f"Fréchet distance on {features} features")
    figure.savefig(picture, format="png", dpi=130)
    return {"curve.csv": csv_text(table), "curve.png": picture.getvalue()}
