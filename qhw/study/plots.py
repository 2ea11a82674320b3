"""Each metric against the noise scale."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qhw.study.comparison import Comparison
from qhw.study.results import Entry

_DASHES = ("-", "--", ":", "-.")


def noise_curves(entry: Entry, comparison: Comparison) -> Figure:
    figure = Figure(figsize=(10.5, 3.1), layout="constrained")
    panels = figure.subplots(1, len(entry.metrics), squeeze=False)[0]
    for axes, (name, metric) in zip(panels, entry.metrics.items(), strict=True):
        draw_metric(axes, comparison, name)
        better = "higher" if metric.higher_is_better else "lower"
        axes.set_title(f"{metric.title}\n{better} is better", fontsize=9.5, parse_math=False)
    legend = figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside right center",
        frameon=False,
        fontsize=8.5,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def draw_metric(axes: Axes, comparison: Comparison, metric: str) -> None:
    """One line for each device and shot count, with one standard error, and the baselines."""
    for colour, device in enumerate(comparison.devices):
        places = comparison.places(device)
        for style, shots in enumerate(reversed(comparison.shots)):
            points = [
                (p.noise_scale, *s) for p in places if (s := comparison.score(metric, p, shots))
            ]
            counted = f", {shots:,} shot{'s' * (shots > 1)}" if len(comparison.shots) > 1 else ""
            axes.errorbar(
                [x for x, _, _ in points],
                [y for _, y, _ in points],
                [e for _, _, e in points],
                color=f"C{colour}",
                linestyle=_DASHES[style % len(_DASHES)],
                marker="o",
                markersize=3.5,
                capsize=2,
                label=device + counted,
            )
    for style, baseline in enumerate(comparison.baselines):
        if score := comparison.score(metric, baseline):
            dashes = _DASHES[style % len(_DASHES)]
            axes.axhline(
                score.value, color="0.45", linewidth=1, linestyle=dashes, label=baseline.name
            )
    axes.set_xlabel("noise scale (0 ideal, 1 as calibrated)", fontsize=8.5)
    axes.tick_params(labelsize=8.5)
    axes.spines[["top", "right"]].set_visible(False)
