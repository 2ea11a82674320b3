"""Learning a chip's figures from runs on it."""

from qhw.hardware.fitting.fit import DeviceFit, fit_and_validate, fit_device
from qhw.hardware.fitting.probes import named_probes, probe_circuits

__all__ = ["DeviceFit", "fit_and_validate", "fit_device", "named_probes", "probe_circuits"]
