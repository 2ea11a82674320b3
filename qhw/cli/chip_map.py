"""A chip's error map in the terminal."""

from statistics import median

from rich.text import Text

from qhw.cli.printing import out
from qhw.device import Device, pair_errors, qubit_errors

# Marks for a qubit and for a coupler across and down, from good to dead. They read without colour.
_GRADES = [("o", "─", "│", "green"), ("+", "━", "┃", "yellow"), ("#", "═", "║", "red")]
_DEAD = ("x", "·", ":", "dim")


def print_map(device: Device) -> None:
    """Draws qubits at their positions, graded by readout error, and couplers by gate error."""
    at = {qubit.id: qubit.position for qubit in device.qubits if qubit.position}
    if any(coupler.qubits == "all" for coupler in device.couplers):
        out.print("Every pair of qubits is coupled.\n")
        return
    if len(at) < len(device.qubits):
        out.print("The calibration does not say where the qubits are; --out draws a map.\n")
        return
    top, left = map(min, zip(*at.values(), strict=True))
    rows, columns = (max(p[axis] for p in at.values()) for axis in (0, 1))
    if 4 * (columns - left) >= out.width or rows - top > 100:
        out.print("The map is too large for the terminal; --out draws it.\n")
        return
    cells: dict[tuple[int, int], tuple[str, str]] = {}
    readouts, gates = qubit_errors(device), pair_errors(device)
    usual_readout, usual_gate = (median(list(e.values()) or [0]) for e in (readouts, gates))
    for qubit, (row, column) in at.items():
        grade = _grade(readouts.get(qubit), usual_readout)
        cells[2 * (row - top), 4 * (column - left)] = grade[0], grade[3]
    for a, b in {(min(c.qubits), max(c.qubits)) for c in device.couplers if c.qubits != "all"}:
        _, across, down, colour = _grade(gates.get((a, b)), usual_gate)
        (row, column), (other_row, other_column) = sorted([at[a], at[b]])
        row_step, column_step = other_row - row, other_column - column
        y, x = 2 * (row - top), 4 * (column - left)
        if (row_step, column_step) == (0, 1):
            cells.update({(y, x + step): (across, colour) for step in (1, 2, 3)})
        elif row_step == 1 and abs(column_step) <= 1:
            cells[y + 1, x + 2 * column_step] = (down, "╲", "╱")[column_step], colour
    for y in range(2 * (rows - top) + 1):
        marks = (cells.get((y, x), (" ", "")) for x in range(4 * (columns - left) + 1))
        line = Text.assemble(*marks)
        line.rstrip()
        out.print(line)
    names = ("under 1.5× the median", "under 3×", "worse", "dead")
    legend = zip([*_GRADES, _DEAD], names, strict=True)
    parts = (
        (f"{qubit}{across * 2} {name}   ", colour) for (qubit, across, _, colour), name in legend
    )
    out.print(Text.assemble("\nReadout and coupler errors: ", *parts, "\n"))


def _grade(error: float | None, usual: float) -> tuple[str, str, str, str]:
    return _DEAD if error is None else _GRADES[(error > 1.5 * usual) + (error > 3 * usual)]
