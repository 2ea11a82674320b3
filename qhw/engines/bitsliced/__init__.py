"""Reversible circuits on basis states, 64 to a machine word."""
