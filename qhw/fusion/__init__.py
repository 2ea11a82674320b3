"""Image fusion by a pulse-coupled network, after Wang and Xu (doi 10.12178/1001-0548.2022101)."""

from qhw.fusion.images import brain_pair
from qhw.fusion.metrics import mutual_information, qabf
from qhw.fusion.network import Fusion, fuse
from qhw.fusion.neuron import neuron_circuit

__all__ = ["Fusion", "brain_pair", "fuse", "mutual_information", "neuron_circuit", "qabf"]
