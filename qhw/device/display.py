"""A device as the terminal and a notebook show it."""

from typing import Any

from qhw.core import display
from qhw.device.model import Device
from qhw.device.summary import summary

HOW_TO_READ = "Errors are Pauli errors. Figures are medians over what is live."
_MOST_MAPPED_QUBITS = 500


def summary_rows(device: Device) -> list[tuple[str, str]]:
    """Its summary in words, but for the assumptions."""
    figures = summary(device).items()
    return [
        (key.replace("_", " "), _shown(value)) for key, value in figures if key != "assumptions"
    ]


def device_view(device: Device) -> str:
    from qhw.device.chart import error_map  # loads Matplotlib

    figures = summary(device)
    headline = {
        "live qubits": f"{figures['live_qubits']:,} of {figures['qubits']:,}",
        "gates": _shown(figures["one_qubit_gates"] + figures["two_qubit_gates"]),
        "1q error": _shown(figures["one_qubit_error"]),
        "2q error": _shown(figures["two_qubit_error"]),
        "readout error": _shown(figures["readout_error"]),
        "T1 (µs)": _shown(figures["t1_us"]),
        "T2 (µs)": _shown(figures["t2_us"]),
    }
    is_mapped = len(device.qubits) <= _MOST_MAPPED_QUBITS
    assumed = (display.paragraph(f"Assumed: {assumption}") for assumption in device.assumptions)
    return display.view(
        display.title(device.name + (f", calibrated {device.date}" if device.date else "")),
        display.table(list(headline), [headline.values()], text_columns=2),
        display.paragraph(HOW_TO_READ),
        display.picture(error_map(device), "The chip's errors") if is_mapped else "",
        display.folded(
            "All figures and assumptions", display.table([], summary_rows(device), 2), *assumed
        ),
    )


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    return "none" if value is None else str(value)
