"""What the parser makes of a file.

In an expression, a string is a name, and whatever is no node stands for itself.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from qhw.formats.qasm.tokens import Source

Expression = Any


class Unary(NamedTuple):
    operator: str
    operand: Expression


class Chain(NamedTuple):
    """Binary operators that apply from left to right. It is flat, so a long sum is not deep."""

    first: Expression
    rest: Sequence[tuple[str, Expression]]


class Index(NamedTuple):
    """`selector` is an expression, a `Range` or a `Listing`. a[i, j] is parsed as a[i][j]."""

    base: Expression
    selector: Expression


class Range(NamedTuple):
    """It includes its stop. A part that is left out is None."""

    start: Expression
    step: Expression
    stop: Expression


class Listing(NamedTuple):
    items: Sequence[Expression]


class Call(NamedTuple):
    name: str
    arguments: Sequence[Expression]


class Type(NamedTuple):
    """With a shape, it is an array of such elements. The shape of a reference is left empty."""

    kind: str
    size: Expression = None
    shape: Sequence[Expression] | None = None


class Cast(NamedTuple):
    type: Type
    operand: Expression


class Physical(NamedTuple):
    id: int


class Measure(NamedTuple):
    qubits: Expression


def names_in(node: Any) -> Iterator[str]:
    """Every string in an expression, which includes those of its operators."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, tuple | list):
        for part in node:
            yield from names_in(part)


class Block(NamedTuple):
    """
    Attributes:
        statements: Each with the number of its first token.
        length: In tokens, as a measure of the work of going through it once.
        jumps: Whether it holds a break, a continue, a return or an end.
    """

    source: Source
    statements: Iterable[tuple[int, Any]]
    length: int
    jumps: bool = False


class GateCall(NamedTuple):
    """Each modifier has its name and its argument or None, with the outermost first."""

    name: str
    arguments: Sequence[Expression]
    operands: Sequence[Expression]
    modifiers: Sequence[tuple[str, Expression]] = ()


class GateDefinition(NamedTuple):
    """An opaque gate has no body."""

    name: str
    parameters: Sequence[str]
    qubits: Sequence[str]
    body: Block | None


class Subroutine(NamedTuple):
    name: str
    parameters: Sequence[tuple[Type, str]]
    result: Type | None
    body: Block


class Declaration(NamedTuple):
    """`role` is const, input, output or empty."""

    type: Type
    name: str
    value: Expression = None
    role: str = ""


class Alias(NamedTuple):
    name: str
    value: Expression


class Assignment(NamedTuple):
    target: Expression
    value: Expression


class Evaluation(NamedTuple):
    value: Expression


class Reset(NamedTuple):
    qubits: Expression


class Wait(NamedTuple):
    """A barrier has no duration. With no operands, it is on all qubits."""

    duration: Expression
    operands: Sequence[Expression]


class Box(NamedTuple):
    body: Block


class Scope(NamedTuple):
    body: Block


class If(NamedTuple):
    condition: Expression
    body: Block
    otherwise: Block | None = None


class For(NamedTuple):
    type: Type | None
    name: str
    values: Expression
    body: Block


class While(NamedTuple):
    condition: Expression
    body: Block


class Jump(NamedTuple):
    """`kind` is break, continue, return or end."""

    kind: str
    value: Expression = None


class Include(NamedTuple):
    name: str


class BraketPragma(NamedTuple):
    """A gate by its matrix, or a noise channel."""

    name: str
    arguments: Sequence[Expression]
    operands: Sequence[Expression]
