"""Sums of Pauli strings as text, such as "0.5 X0 Z1 - Z2", or as OpenFermion prints them."""

import re
from collections.abc import Collection, Mapping

import cirq

from qhw.core.errors import InputError

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_FACTOR = re.compile(r"([xyzi])_?(\d{1,9})(?!\d)", re.IGNORECASE)
_TERM = re.compile(
    rf"(?P<signs>[-+ ]*)"
    rf"(?:(?P<weight>{_NUMBER})|\((?P<real>-?{_NUMBER})[-+]0j\))?"
    rf"(?P<factors>[ *\[\]]*(?:{_FACTOR.pattern}[ *\[\]]*)*)",
    re.IGNORECASE,
)


def numbered(qubits: Collection[cirq.Qid]) -> Mapping[int, cirq.Qid]:
    """Qubit k is `cirq.LineQubit(k)` if there are only such, and otherwise the k-th, sorted."""
    on_line = {qubit.x: qubit for qubit in qubits if isinstance(qubit, cirq.LineQubit)}
    return on_line if len(on_line) == len(qubits) else dict(enumerate(sorted(qubits)))


def parse_pauli_sum(text: str, qubits: Collection[cirq.Qid], origin: object) -> cirq.PauliSum:
    """Terms are joined by + or −, or by a new line. Their qubits are as `numbered` has them."""
    by_number = numbered(qubits)
    strings = []
    for line in text.replace("−", "-").splitlines():
        rest = " ".join(line.partition("#")[0].split()).removesuffix("+")
        at = 0
        while at < len(rest):
            term = _TERM.match(rest, at)
            assert term is not None, "it matches nothing too"
            weight, factors = term["weight"] or term["real"], _FACTOR.findall(term["factors"])
            if not (weight or factors) or rest[term.end() : term.end() + 1] not in ("", "+", "-"):
                raise InputError(
                    f"{origin}: cannot read {rest[at : at + 40].strip()!r}. Write each term as a real "
                    "weight and Paulis with their qubits' numbers, as in 0.5 X0 Z1 - 1.2 Z2."
                )
            sign = (-1) ** term["signs"].count("-")
            string = cirq.PauliString[cirq.Qid](sign * float(weight or 1))
            for letter, number in factors:
                if int(number) not in by_number:
                    raise InputError(f"{origin}: the circuit does not use qubit {number}.")
                string *= getattr(cirq, letter.upper())(by_number[int(number)])
            strings.append(string)
            at = term.end()
    if not strings:
        raise InputError(f"{origin} holds no term. Write one as in 0.5 X0 Z1.")
    return cirq.PauliSum.from_pauli_strings(strings)
