"""OpenQASM 2 and 3 as a Cirq circuit."""
