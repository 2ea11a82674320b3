"""The part of the parser that reads expressions and types."""

import math
from collections.abc import Callable
from typing import Any

from qhw.formats.qasm import syntax
from qhw.formats.qasm.errors import Invalid, Unsupported
from qhw.formats.qasm.measured import Bits
from qhw.formats.qasm.syntax import Expression
from qhw.formats.qasm.tokens import END, Source
from qhw.formats.qasm.values import Duration, bounded, require_width

TYPES = {"qubit", "bit", "bool", "int", "uint", "float", "angle", "complex", "duration", "array"}

_LOOSEST_FIRST = "++", "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"
_PRECEDENCE = {op: level for level, ops in enumerate(_LOOSEST_FIRST, 1) for op in ops.split()}
_NANOS = {"ns": 1, "us": 1e3, "µs": 1e3, "μs": 1e3, "ms": 1e6, "s": 1e9}
_DIGITS = "0123456789"
_SUFFIXES = {*_NANOS, "dt", "im"}


class ExpressionParser:
    def __init__(self, source: Source, version: int) -> None:
        self.source, self.version = source, version
        self._tokens = source.tokens
        self.at = 0
        self._is_real = False  # in an angle of version 2, ^ is a power and no number is whole

    def _take(self) -> str:
        token = self._tokens[self.at]
        if token is END:
            raise Invalid("the file ends in the middle of a statement")
        self.at += 1
        return token

    def _accept(self, token: str) -> bool:
        if self._tokens[self.at] != token:
            return False
        self.at += 1
        return True

    def _expect(self, token: str) -> None:
        if self._tokens[self.at] != token:
            error = self._unexpected(repr(token))
            self.at -= token == ";"  # which is missing from the line before
            raise error
        self.at += 1

    def _unexpected(self, wanted: str) -> Invalid:
        token = self._tokens[self.at]
        if token.startswith("/*"):
            return Invalid("a comment is never closed")
        return Invalid(
            f"expected {wanted}, but found {token if token is END else repr(token[:40])}"
        )

    def _name(self) -> str:
        if not self._tokens[self.at].isidentifier():
            raise self._unexpected("a name")
        return self._take()

    def _list(self, item: Callable[[], Any], closer: str) -> list[Any]:
        """Items between commas, and the token that closes them."""
        items, tokens = [], self._tokens
        while tokens[self.at] != closer:
            items.append(item())
            if tokens[self.at] != ",":
                break
            self.at += 1
        self._expect(closer)
        return items

    def expression(self, loosest: int = 1) -> Expression:
        tokens, at = self._tokens, self.at
        if tokens[at][0] in _DIGITS and tokens[at + 1] in (",", ")"):  # the common case
            return self._number()
        first, rest = self._unary(), []
        while (level := _PRECEDENCE.get(self._tokens[self.at], 0)) >= loosest:
            rest.append((self._take(), self.expression(level + 1)))
        return syntax.Chain(first, rest) if rest else first

    def _unary(self) -> Expression:
        token = self._tokens[self.at]
        if token in ("-", "+", "!", "~"):
            self.at += 1
            operand = self._unary()
            if token == "-" and type(operand) in (int, float):
                return -operand
            return operand if token == "+" else syntax.Unary(token, operand)
        base = self._atom()
        if self._tokens[self.at] == "[":
            base = self._indexed(base)
        token = self._tokens[self.at]
        if token == "**" or (token == "^" and self._is_real):
            self.at += 1
            return syntax.Chain(base, [("**", self._unary())])
        return base

    def _atom(self) -> Expression:
        token = self._tokens[self.at]
        if token[0] in _DIGITS or (token[0] == "." and token != "."):
            return self._number()
        if token.isidentifier():
            return self._word(token)
        if token[0] == "$":
            return self.operand()
        if self._accept("("):
            inner = self.expression()
            self._expect(")")
            return inner
        if token in ("{", "["):
            self.at += 1
            return syntax.Listing(self._list(self.expression, "}" if token == "{" else "]"))
        if token[0] == '"' and (digits := token[1:-1].replace("_", "")) and not digits.strip("01"):
            self.at += 1
            require_width(len(digits))
            return Bits.of(int(digits, 2), len(digits))
        raise self._unexpected("a value")

    def _number(self) -> Any:
        token = self._tokens[self.at]
        value: Any
        try:
            if token[1:2] in ("x", "X", "o", "O", "b", "B"):
                value = bounded(int(token, 0))
            elif self._is_real or "." in token or "e" in token or "E" in token:
                value = float(token)
            else:
                value = bounded(int(token))
        except ValueError as error:
            raise Invalid(f"the number {token:.40} is malformed or too large") from error
        if value == math.inf:
            raise Invalid(f"the number {token:.40} is too large")
        self.at += 1
        if self._tokens[self.at] not in _SUFFIXES or self.version == 2:
            return value
        unit, real = self._take(), float(token) if "x" not in token and "b" not in token else value
        if unit == "im":
            return complex(0, real)
        return Duration(0.0, real) if unit == "dt" else Duration(real * _NANOS[unit])

    def _word(self, word: str) -> Expression:
        if self.version == 3:
            if word in TYPES:
                kind = self._type()
                self._expect("(")
                cast = syntax.Cast(kind, self.expression())
                self._expect(")")
                return cast
            if word == "durationof":
                raise Unsupported("durationof needs a schedule. Give the duration in ns or dt")
            if word in ("true", "false"):
                return self._take() == "true"
        self.at += 1
        if word == "measure":
            return syntax.Measure(self.operand())
        if self._accept("("):
            return syntax.Call(word, self._list(self.expression, ")"))
        return word

    def _indexed(self, base: Expression) -> Expression:
        while self._accept("["):
            was_real, self._is_real = self._is_real, False
            selectors = self._list(self._selector, "]")
            self._is_real = was_real
            if not selectors:
                raise Invalid("an index is missing")
            if any(type(selector) in (syntax.Range, syntax.Listing) for selector in selectors[:-1]):
                raise Unsupported("only an array's last index may be a slice")
            for selector in selectors:
                base = syntax.Index(base, selector)
        return base

    def _selector(self) -> Expression:
        parts = [None if self._tokens[self.at] == ":" else self.expression()]
        while len(parts) < 3 and self._accept(":"):
            parts.append(None if self._tokens[self.at] in (":", "]", ",") else self.expression())
        if len(parts) == 1:
            return parts[0]
        return syntax.Range(parts[0], parts[1] if len(parts) == 3 else None, parts[-1])

    def operand(self) -> Expression:
        """A qubit, a register or a part of one."""
        tokens, at = self._tokens, self.at
        token = tokens[at]
        if token[0] == "$" and len(token) > 1:
            require_width(id_ := int(token[1:].lstrip("0")[:30] or 0))
            self.at += 1
            return syntax.Physical(id_)
        if not token.isidentifier():
            raise self._unexpected("a qubit")
        index = tokens[at + 2]
        is_plain = tokens[at + 1] == "[" and tokens[at + 3] == "]" and tokens[at + 4] != "["
        if is_plain and index.isdecimal() and len(index) < 10:  # the common case, without a descent
            self.at += 4
            return syntax.Index(token, int(index))
        self.at += 1
        return self._indexed(token)

    def angles(self) -> list[Expression]:
        """A gate's arguments, if it has any."""
        if not self._accept("("):
            return []
        self._is_real = self.version == 2
        angles = self._list(self.expression, ")")
        self._is_real = False
        return angles

    def _size(self) -> Expression:
        if not self._accept("["):
            return None
        size = self.expression()
        self._expect("]")
        return size

    def _type(self) -> syntax.Type:
        if self._tokens[self.at] == "stretch":
            raise Unsupported("a stretch has no fixed length. Schedule the circuit first")
        if self._tokens[self.at] not in TYPES:
            raise self._unexpected("a type")
        kind = self._take()
        if kind == "complex" and self._accept("["):
            self._type()
            self._expect("]")
        elif kind == "array":
            self._expect("[")
            element = self._type()
            self._expect(",")
            if element.kind == "qubit" or element.shape is not None:
                raise Invalid("an array holds neither qubits nor arrays")
            is_reference = all(self._accept(token) for token in ("#", "dim", "="))
            shape = self._list(self.expression, "]")
            return element._replace(shape=[] if is_reference else shape)
        return syntax.Type(kind, self._size())
