"""Qiskit's and PennyLane's objects. A module that imports either loads only when one is passed."""


def comes_from(package: str, thing: object) -> bool:
    """Whether its class or one above it is that package's."""
    return any(kind.__module__.partition(".")[0] == package for kind in type(thing).__mro__)
