"""Choosing physical qubits, and the swaps between them."""
