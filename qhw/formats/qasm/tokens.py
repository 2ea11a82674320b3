"""A file's text as a list of tokens. Lines are counted only when an error needs one."""

import re
from itertools import islice

END = "the end of the file"

_TOKEN = re.compile(
    r"""[ \t]*(?:
      ( [\[\](),;]
      | \#?pragma\b[^\r\n]*
      | [^\W\d]\w*
      | 0[xXoObB][0-9a-fA-F_]+
      | (?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?
      | \$[0-9]+
      | "[^"\r\n]*" | '[^'\r\n]*'
      | -> | \+\+ | && | \|\| | (?:\*\*|<<|>>|[-+*%&|^~<>=!]|/(?![/*]))=?
      | /\*(?!.*?\*/).*      # a comment that is never closed
      | [^\s/] )
    | //[^\r\n]*
    | /\*.*?\*/
    | \n[ \t]*@\w[^\r\n]*   # an annotation, which by definition may be ignored
    | \s | \Z
    )""",
    re.VERBOSE | re.DOTALL,
)


class Source:
    """
    Attributes:
        tokens: With `END` after them, as often as the parser may look ahead.
    """

    def __init__(self, text: str, name: str | None = None) -> None:
        """`name` is that of an included file."""
        self.text, self._name = "\n" + text, name
        self.tokens: list[str] = [*filter(None, _TOKEN.findall(self.text)), *[END] * 4]

    def line(self, at: int) -> str:
        """Says where the token with that number stands; past the end, where the last one does."""
        matches = (match for match in _TOKEN.finditer(self.text) if match.lastindex)
        last = next(islice(matches, max(0, min(at, len(self.tokens) - 5)), None), None)
        number = self.text.count("\n", 0, last.start()) if last else 1
        return f"line {number}" + (f" of {self._name}" if self._name else "")
