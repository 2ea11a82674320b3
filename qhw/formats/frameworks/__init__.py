"""Qiskit's and PennyLane's objects. A module that imports either loads only when one is passed."""


def comes_from(package: str, thing: object) -> bool:
    """Whether its class or one above it is that package's."""
    modules = (kind.__module__ or "" for kind in type(thing).__mro__)  # Qiskit's gates have None
    return any(module.partition(".")[0] == package for module in modules)
