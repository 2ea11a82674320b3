"""The times of dynamic circuits that no calibration gives."""

FEEDBACK_NS = 600.0
"""From the end of a measurement to a gate that it conditions, on a superconducting chip."""

FEEDBACK_NOTE = (
    f"A conditioned gate is taken to wait {FEEDBACK_NS:g} ns for its bits; no such time is given."
)
RESET_NOTE = "No reset error is given. A reset is taken to fail as often as the qubit's readout."
