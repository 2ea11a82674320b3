"""The table that IBM's web page offers, rewritten as backend properties."""

import datetime
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from qhw.core.errors import InputError
from qhw.core.tables import MISSING, Sheet, key_of
from qhw.device.importers.repair import Row, figure

# For each of IBM's names, its unit and the headers that its column has had.
_OF_A_QUBIT = {
    "T1": ("us", "T1 (us)", "T1 (µs)"),
    "T2": ("us", "T2 (us)", "T2 (µs)"),
    "readout_error": ("", "Readout assignment error"),
    "prob_meas0_prep1": ("", "Prob meas0 prep1"),
    "prob_meas1_prep0": ("", "Prob meas1 prep0"),
    "readout_length": ("ns", "Readout length (ns)"),
}
_OF_A_PULSE = {
    "gate_error": ("", "√x (sx) error", "Pauli-X error"),
    "gate_length": ("ns", "Single-qubit gate length (ns)"),
}
_PAIR_ERRORS = {"cx": "CNOT error", "ecr": "ECR error", "cz": "CZ error"}
_PAIR_LENGTHS = ("Gate length (ns)", "Gate time (ns)")
_FLAGS = {"yes": 1, "true": 1, "1": 1, "no": 0, "false": 0, "0": 0}
# Older tables give no length for a pulse. These are those of ibm_hanoi, ibm_osaka and ibm_kingston.
_USUAL_PULSE_NS = {"cx": 32.0, "ecr": 60.0, "cz": 32.0}

# A leading zero, as in 01:00.0, shows that a spreadsheet has taken the entry for a time.
_ENTRY = re.compile(r"(?:(\d+)_)?(?!0\d)(\d+)\s*:\s*(?!0\d)(\S+)")
_DECIMAL_COMMA = re.compile(r"\s*(0,\d|\d+,(?!\d{3}\s*$)\d)")
_NAME_AND_DATE = re.compile(r"(.*?)(?:_calibrations)?(?:_(\d{4}-\d\d-\d\d).*)?")


def properties_of(path: Path) -> tuple[Row, list[str]]:
    """As `backend.properties().to_dict()` has them, and what had to be assumed."""
    sheet = Sheet(path, "Qubit")
    ids = _ids(sheet)
    gates = [gate for gate, header in _PAIR_ERRORS.items() if sheet.has(header)]
    if not gates or not any(map(sheet.has, _OF_A_QUBIT["T1"][1:])):
        raise InputError(
            f"{path} is not IBM's calibration table: it lacks T1 (us), or the CNOT, ECR or CZ error."
        )
    qubits, pulses = _figures(sheet, _OF_A_QUBIT), _figures(sheet, _OF_A_PULSE)
    notes = ["IBM's table has neither static ZZ nor the layer fidelity; its properties file does."]
    if not sheet.has(_OF_A_PULSE["gate_length"][1]):
        length = _USUAL_PULSE_NS[gates[0]]
        notes.append(
            f"The table gives no length for a pulse; {length:g} ns is usual on such chips."
        )
        for figures in pulses.values():
            figures.append(figure("gate_length", length, "ns"))
    for row, flag in _cells(sheet, "Operational").items():
        if key_of(flag) not in _FLAGS:
            raise InputError(f"{path}, row {row}: Operational is {flag!r}. Write Yes or No.")
        qubits[row].append(figure("operational", _FLAGS[key_of(flag)], ""))

    name, date = _name_and_date(path)
    listed = [{"gate": "sx", "qubits": [ids[row]], "parameters": pulses[row]} for row in ids]
    return {
        "backend_name": name,
        "last_update_date": date,
        "qubits": [qubits[row] for row in sorted(ids, key=ids.__getitem__)],
        "gates": listed + _two_qubit_gates(sheet, ids, gates),
    }, notes


def _ids(sheet: Sheet) -> dict[int, int]:
    """The qubit in each row."""
    numbers = sheet.numbers(["Qubit"])["Qubit"].tolist()
    if sorted(numbers) != list(range(len(numbers))):
        raise InputError(f"{sheet.path} must list each qubit once, from 0. Download it again.")
    return dict(zip(sheet.column("Qubit"), map(int, numbers), strict=True))


def _figures(sheet: Sheet, columns: dict[str, tuple[str, ...]]) -> dict[int, list[Row]]:
    figures: dict[int, list[Row]] = {row: [] for row in sheet.column("Qubit")}
    for name, (unit, *headers) in columns.items():
        for row, cell in _cells(sheet, *headers).items():
            figures[row].append(figure(name, _number(cell, sheet, row), unit))
    return figures


def _two_qubit_gates(sheet: Sheet, ids: dict[int, int], gates: list[str]) -> list[Row]:
    lengths, listed = _by_pair(sheet, ids, *_PAIR_LENGTHS), []
    for gate in gates:
        for pair, error in _by_pair(sheet, ids, _PAIR_ERRORS[gate]).items():
            figures = [
                figure("gate_error", error, ""),
                figure("gate_length", lengths.get(pair), "ns"),
            ]
            listed.append({"gate": gate, "qubits": pair, "parameters": figures})
    calibrated = {entry["qubits"] for entry in listed}
    for a, b in sorted(lengths.keys() - calibrated):
        if any(first == a for first, _ in calibrated - lengths.keys()):
            raise InputError(
                f"{sheet.path} has the gate lengths of qubit {a} for other pairs than its errors. A "
                "spreadsheet may have taken 1:68 for a time: use the file as it was downloaded."
            )
        length = figure("gate_length", lengths[a, b], "ns")
        listed.append({"gate": gates[0], "qubits": (a, b), "parameters": [length]})
    return listed


def _by_pair(
    sheet: Sheet, ids: dict[int, int], *headers: str
) -> dict[tuple[int, int], float | None]:
    """A cell lists `control_target:value` or `neighbour:value`, joined by semicolons."""
    found = {}
    for row, cell in _cells(sheet, *headers).items():
        for entry in filter(None, map(str.strip, str(cell).split(";"))):
            parts = _ENTRY.fullmatch(entry)
            if parts is None:
                raise InputError(
                    f"{sheet.path}, row {row}: {entry!r:.40} is not a pair's figure, such as "
                    "1_0:0.008. Use the file as it was downloaded."
                )
            first, second, value = parts.groups()
            found[int(first or ids[row]), int(second)] = _number(value, sheet, row)
    return found


def _cells(sheet: Sheet, *headers: str) -> dict[int, object]:
    """Those that are filled, in the first of these columns that the table has."""
    for header in filter(sheet.has, headers):
        cells = sheet.column(header, missing=())
        return {row: cell for row, cell in cells.items() if key_of(cell) not in MISSING}
    return {}


def _number(cell: object, sheet: Sheet, row: int) -> float | None:
    if key_of(cell) in MISSING or key_of(cell) == "undefined":
        return None
    text = str(cell)
    with suppress(ValueError):
        return float(text.replace(",", ".") if "," in text and _has_decimal_commas(sheet) else text)
    raise InputError(
        f"{sheet.path}, row {row}: {cell!r:.40} is not a number, or the table mixes decimal points "
        "and commas. Use the file as it was downloaded."
    )


@lru_cache(maxsize=1)
def _has_decimal_commas(sheet: Sheet) -> bool:
    """1,400 alone could be either. A spreadsheet leaves the points in pairs' cells, which are text."""
    columns = (_cells(sheet, *headers) for _, *headers in (_OF_A_QUBIT | _OF_A_PULSE).values())
    texts = [cell for column in columns for cell in column.values() if isinstance(cell, str)]
    return any(map(_DECIMAL_COMMA.match, texts)) and not any("." in text for text in texts)


def _name_and_date(path: Path) -> tuple[str, datetime.date | None]:
    """IBM names the file ibm_NAME_calibrations_DATE.csv, and has neither inside it."""
    parts = _NAME_AND_DATE.fullmatch(path.stem)
    with suppress(ValueError):
        if parts and parts[1] and parts[2]:
            return parts[1], datetime.date.fromisoformat(parts[2])
    return path.stem, None
