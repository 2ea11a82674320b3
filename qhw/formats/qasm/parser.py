"""From tokens to statements, for both versions.

Words are reserved only where a statement begins, since version 2 may call a register `input`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

from qhw.core.errors import LimitError
from qhw.formats.qasm import syntax
from qhw.formats.qasm.errors import Invalid, Unsupported, located
from qhw.formats.qasm.expression_parser import TYPES, ExpressionParser
from qhw.formats.qasm.tokens import END, Source

_ASSIGNING = {"=", "+=", "-=", "*=", "/=", "%=", "**=", "&=", "|=", "^=", "<<=", ">>="}
_MODIFIERS = "ctrl", "negctrl", "inv", "pow"
_PULSES = "pulses are below the level of qhw's gates"
_UNSUPPORTED = {"extern": "an extern function runs outside the file"}
_UNSUPPORTED |= dict.fromkeys(("cal", "defcal", "defcalgrammar"), _PULSES)


def parse(source: Source, version: int) -> syntax.Block:
    """Its statements are parsed as they are asked for, so that a long file is never held twice."""
    return syntax.Block(source, _Parser(source, version).statements(), len(source.tokens))


def _each(words: Iterable[str], parser: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return dict.fromkeys(words, parser)


class _Parser(ExpressionParser):
    def __init__(self, source: Source, version: int) -> None:
        super().__init__(source, version)
        self._keywords = self._COMMON if version == 2 else self._COMMON | self._VERSION_3
        self._jumps = 0

    def statements(self) -> Iterator[tuple[int, Any]]:
        try:
            if self._accept("OPENQASM"):
                self._header()
            while self._tokens[self.at] is not END:
                yield self.at, self._statement()
        except (Invalid, Unsupported, LimitError, RecursionError) as error:
            raise located(error, self.source.line(self.at)) from error

    def _header(self) -> None:
        if not self._tokens[self.at][0].isdigit():
            raise self._unexpected("a version")
        if not re.fullmatch(r"[23](\.\d)?", version := self._take()):
            raise Unsupported(f"its version is {version:.30}, and qhw reads versions 2 and 3")
        self._expect(";")

    def _statement(self) -> Any:
        """None for one that does nothing."""
        word = self._tokens[self.at]
        if word in self._keywords:
            return self._keywords[word](self)
        if word.startswith(("#pragma", "pragma ", "pragma\t")):
            return self._pragma()
        if not word.isidentifier():
            raise self._unexpected("a statement")
        if self._tokens[self.at + 1] == "[" or self._tokens[self.at + 1] in _ASSIGNING:
            return self._assignment()
        self.at += 1
        arguments = self.angles()
        if self._tokens[self.at] == "[":
            raise Unsupported("a gate takes the time that the device gives it")
        return syntax.GateCall(word, arguments, self._list(self.operand, ";"))

    def _block(self) -> syntax.Block:
        """In braces, or a single statement."""
        start, jumps, statements = self.at, self._jumps, []
        if self._accept("{"):
            while not self._accept("}"):
                statements.append((self.at, self._statement()))
        else:
            statements.append((self.at, self._statement()))
        return syntax.Block(self.source, statements, self.at - start, self._jumps > jumps)

    def _braces(self) -> syntax.Block:
        if self._tokens[self.at] != "{":
            raise self._unexpected("'{'")
        return self._block()

    def _last(self) -> syntax.Expression:
        """The expression that ends a statement."""
        value = self.expression()
        self._expect(";")
        return value

    def _bracketed(self) -> syntax.Expression:
        self._expect("(")
        value = self.expression()
        self._expect(")")
        return value

    def _modified(self) -> syntax.GateCall:
        modifiers = []
        while self._tokens[self.at] in _MODIFIERS:
            word = self._take()
            has_argument = word == "pow" or (word != "inv" and self._tokens[self.at] == "(")
            modifiers.append((word, self._bracketed() if has_argument else None))
            self._expect("@")
        return syntax.GateCall(
            self._name(), self.angles(), self._list(self.operand, ";"), modifiers
        )

    def _assignment(self) -> syntax.Assignment:
        target = self._indexed(self._name())
        if self._tokens[self.at] not in _ASSIGNING:
            raise self._unexpected("'='")
        operator, value = self._take()[:-1], self._last()
        return syntax.Assignment(
            target, syntax.Chain(target, [(operator, value)]) if operator else value
        )

    def _include(self) -> syntax.Include:
        self.at += 1
        if self._tokens[self.at][0] not in "\"'" or len(self._tokens[self.at]) < 3:
            raise self._unexpected("a file's name in quotes")
        name = self._take()[1:-1]
        self._expect(";")
        return syntax.Include(name)

    def _register(self) -> tuple[syntax.Type, str]:
        kind, name = "qubit" if self._take() == "qreg" else "bit", self._name()
        return syntax.Type(kind, self._size()), name

    def _register_declaration(self) -> syntax.Declaration:
        declaration = syntax.Declaration(*self._register())
        self._expect(";")
        return declaration

    def _declaration(self) -> syntax.Declaration:
        role = self._take() if self._tokens[self.at] in ("const", "input", "output") else ""
        kind, name = self._type(), self._name()
        if kind.kind == "qubit" and role:
            raise Invalid(f"a qubit cannot be declared {role}")
        may_have_value = kind.kind != "qubit" and role in ("", "const")
        if role == "const" or (may_have_value and self._tokens[self.at] == "="):
            self._expect("=")
            return syntax.Declaration(kind, name, self._last(), role)
        self._expect(";")
        return syntax.Declaration(kind, name, None, role)

    def _alias(self) -> syntax.Alias:
        self.at += 1
        name = self._name()
        self._expect("=")
        return syntax.Alias(name, self._last())

    def _gate(self) -> syntax.GateDefinition:
        is_opaque, name = self._take() == "opaque", self._name()
        parameters = self._list(self._name, ")") if self._accept("(") else []
        qubits = self._list(self._name, ";" if is_opaque else "{")
        if not qubits or len({*parameters, *qubits}) < len(parameters) + len(qubits):
            raise Invalid(
                f"the gate {name} needs a qubit, and distinct names for all that it takes"
            )
        self.at -= not is_opaque
        return syntax.GateDefinition(name, parameters, qubits, None if is_opaque else self._block())

    def _subroutine(self) -> syntax.Subroutine:
        self.at += 1
        name = self._name()
        self._expect("(")
        parameters = self._list(self._parameter, ")")
        result = self._type() if self._accept("->") else None
        return syntax.Subroutine(name, parameters, result, self._braces())

    def _parameter(self) -> tuple[syntax.Type, str]:
        if self._tokens[self.at] in ("qreg", "creg"):
            return self._register()
        self.at += self._tokens[self.at] in ("readonly", "mutable")
        return self._type(), self._name()

    def _measure(self) -> syntax.Assignment | syntax.Evaluation:
        self.at += 1
        reading = syntax.Measure(self.operand())
        target = self._indexed(self._name()) if self._accept("->") else None
        self._expect(";")
        return syntax.Evaluation(reading) if target is None else syntax.Assignment(target, reading)

    def _reset(self) -> syntax.Reset:
        self.at += 1
        reset = syntax.Reset(self.operand())
        self._expect(";")
        return reset

    def _wait(self) -> syntax.Wait:
        is_delay = self._take() == "delay"
        if is_delay and self._tokens[self.at] != "[":
            raise self._unexpected("a duration in square brackets")
        return syntax.Wait(self._size() if is_delay else None, self._list(self.operand, ";"))

    def _box(self) -> syntax.Box | syntax.Scope:
        is_verbatim = self._tokens[self.at - 1].split()[1:] == ["braket", "verbatim"]
        self.at += 1
        if self._size() is not None:
            raise Unsupported("a box has a duration. Fill it with delays instead")
        return syntax.Scope(self._braces()) if is_verbatim else syntax.Box(self._braces())

    def _if(self) -> syntax.If:
        self.at += 1
        condition, body = self._bracketed(), self._block()
        return syntax.If(condition, body, self._block() if self._accept("else") else None)

    def _switch(self) -> syntax.Scope:
        """As a copy of its value, and an if for each case."""
        start, jumps, copy = self.at, self._jumps, "the value of the switch"
        self.at += 1
        value = syntax.Declaration(syntax.Type("int"), copy, self._bracketed())
        self._expect("{")
        cases = []
        while self._accept("case"):
            tests = [syntax.Chain(copy, [("==", v)]) for v in self._list(self.expression, "{")]
            self.at -= 1
            cases.append((syntax.Chain(False, [("||", test) for test in tests]), self._block()))
        rest = self._braces() if self._accept("default") else None
        self._expect("}")
        for condition, body in reversed(cases):
            rest = syntax.Block(self.source, [(start, syntax.If(condition, body, rest))], 0)
        statements = [(start, value), *(rest.statements if rest else ())]
        return syntax.Scope(syntax.Block(self.source, statements, 0, self._jumps > jumps))

    def _for(self) -> syntax.For:
        self.at += 1
        kind = self._type() if self._tokens[self.at] in TYPES else None
        name = self._name()
        self._expect("in")
        if self._accept("["):
            values = self._selector()
            self._expect("]")
            if type(values) is not syntax.Range or values.start is None or values.stop is None:
                raise Invalid("a loop's range needs a start and a stop, as in [0:3]")
        else:
            values = self.expression()
        return syntax.For(kind, name, values, self._block())

    def _while(self) -> syntax.While:
        start = self.at
        self.at += 1
        return syntax.While(self._bracketed(), self._block()._replace(length=self.at - start))

    def _jump(self) -> syntax.Jump:
        self._jumps += 1
        kind = self._take()
        if kind == "return" and self._tokens[self.at] != ";":
            return syntax.Jump(kind, self._last())
        self._expect(";")
        return syntax.Jump(kind)

    def _pragma(self) -> syntax.BraketPragma | None:
        """Only Braket's noise and matrices change the circuit."""
        found = re.match(
            r"#?pragma\s+braket\s+(?:noise\s|(?=unitary\b))(.*)", self._tokens[self.at]
        )
        pragma = None
        if found:
            inner = _Parser(Source(found[1].rstrip("; \t") + "\n;"), 3)
            pragma = syntax.BraketPragma(
                inner._name(), inner.angles(), inner._list(inner.operand, ";")
            )
        self.at += 1
        return pragma

    def _nothing(self) -> None:
        self.at += 1

    def _scope(self) -> syntax.Scope:
        return syntax.Scope(self._block())

    def _refused(self) -> None:
        raise Unsupported(_UNSUPPORTED[self._tokens[self.at]])

    def _second_header(self) -> None:
        raise Invalid("OPENQASM must be the first statement")

    _COMMON: ClassVar[dict[str, Callable[..., Any]]] = {
        "OPENQASM": _second_header,
        ";": _nothing,
        "include": _include,
        "measure": _measure,
        "reset": _reset,
        "barrier": _wait,
        "if": _if,
        **_each(("qreg", "creg"), _register_declaration),
        **_each(("gate", "opaque"), _gate),
    }
    _VERSION_3: ClassVar[dict[str, Callable[..., Any]]] = {
        "{": _scope,
        "let": _alias,
        "def": _subroutine,
        "box": _box,
        "switch": _switch,
        "for": _for,
        "while": _while,
        **_each(("delay", "nop"), _wait),
        **_each(("break", "continue", "return", "end"), _jump),
        **_each((*TYPES, "stretch", "const", "input", "output"), _declaration),
        **_each(_MODIFIERS, _modified),
        **_each(_UNSUPPORTED, _refused),
    }
