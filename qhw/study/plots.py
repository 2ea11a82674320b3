"""The report's figures."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qhw.device.chart import draw_chip
from qhw.study.comparison import Comparison
from qhw.study.records import Entry
from qhw.verdicts import Blame

_DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 3)))
_MOST_PANELS = 3


def noise_curves(entry: Entry, comparison: Comparison) -> Figure:
    metrics = list(entry.metrics.items())[:_MOST_PANELS]
    figure = Figure(figsize=(10.5, 3.4), layout="constrained")
    panels = figure.subplots(1, len(metrics), squeeze=False)[0]
    for axes, (name, metric) in zip(panels, metrics, strict=True):
        draw_metric(axes, entry, comparison, name)
        better = "higher" if metric.higher_is_better else "lower"
        axes.set_title(f"{metric.title}\n{better} is better", fontsize=9.5, parse_math=False)
    legend = figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside right center",
        frameon=False,
        fontsize=8,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def draw_metric(axes: Axes, entry: Entry, comparison: Comparison, metric: str) -> None:
    """A line with its 95% band for each device, noise, mitigation and shot count, and the baselines."""
    kinds = [place for place in comparison.calibrated() if "drifted" not in place.mitigation]
    for colour, chip in enumerate(dict.fromkeys((p.name, p.noise) for p in comparison.noisy)):
        of_chip = (place for place in kinds if (place.name, place.noise) == chip)
        lines = itertools.product(reversed(comparison.shots), of_chip)
        for dashes, (shots, kind) in zip(itertools.cycle(_DASHES), lines):
            points = [
                (p.noise_scale, *s)
                for p in comparison.curve(kind)
                if (s := comparison.score(metric, p, shots))
            ]
            x, y, error = np.reshape(points, (-1, 3)).T
            counted = f", {shots:,} shot{'s' * (shots > 1)}" if len(comparison.shots) > 1 else ""
            label = f"{kind.at(1).title(entry)}{counted}"
            axes.plot(
                x, y, color=f"C{colour}", linestyle=dashes, marker="o", markersize=3, label=label
            )
            axes.fill_between(
                x, y - 1.96 * error, y + 1.96 * error, color=f"C{colour}", alpha=0.12, linewidth=0
            )
    for dashes, baseline in zip(itertools.cycle(_DASHES), comparison.baselines):
        if score := comparison.score(metric, baseline):
            axes.axhline(
                score.value,
                color="0.45",
                linewidth=1,
                linestyle=dashes,
                label=baseline.title(entry),
            )
    scales = sorted({place.noise_scale for place in comparison.noisy})
    if scales[-1] > 12 * scales[0]:
        axes.set_xscale("symlog", linthresh=scales[0], linscale=0.5)
        axes.set_xlim(-0.1 * scales[0], 1.3 * scales[-1])
    axes.set_xlabel("noise scale (0 ideal, 1 as calibrated)", fontsize=8.5)
    axes.tick_params(labelsize=8.5)
    axes.spines[["top", "right"]].set_visible(False)


def blame_map(blame: Blame, what: str) -> Figure:
    """The qubits and couplers in use, by their share of that."""
    costs: dict[tuple[int, ...], float] = {(qubit,): c for qubit, c in blame.by_qubit.items()}
    harms = {site: max(cost, 0) for site, cost in (costs | blame.by_coupler).items()}
    shares = {site: harm / (sum(harms.values()) or 1) for site, harm in harms.items()}
    qubits = {site[0]: share for site, share in shares.items() if len(site) == 1}
    pairs: dict[tuple[int, ...], float] = {
        site: share for site, share in shares.items() if len(site) == 2
    }
    figure = Figure(figsize=(5.2, 3.7), layout="constrained")
    draw_chip(blame.device, qubits, pairs, f"share of {what}", figure.subplots(), zoom=True)
    return figure
