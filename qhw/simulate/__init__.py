"""The engines behind one interface, with mitigation and the error budget."""

from qhw.simulate.api import expectations, probabilities, sample
from qhw.simulate.engines import ENGINES

__all__ = ["ENGINES", "expectations", "probabilities", "sample"]
