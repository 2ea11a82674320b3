"""qhw's own operations, their matrices and angles, and the way to them from Cirq."""
