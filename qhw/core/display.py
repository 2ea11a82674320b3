"""The parts of what a notebook shows. Each takes plain text, and returns HTML in which it stays text."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice
from typing import Any

MOST_ROWS = 40

# Readable on a light ground and on a dark one.
_COLOURS = {"survives": "#1f9d55", "fails": "#e0443a", "inconclusive": "#c08400"}
_TEXT = "text-align:left"


def view(*parts: str) -> str:
    """The classes keep MathJax from taking prices for formulas."""
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em">{"".join(parts)}</div>'
    )


def title(text: str, verdict: str = "") -> str:
    colour = _COLOURS.get(verdict, "inherit")
    return f'<p style="margin:.6em 0 .2em;color:{colour}"><b>{escape(text)}</b></p>'


def paragraph(text: str) -> str:
    return f'<p style="margin:.2em 0 .6em">{escape(text)}</p>' if text else ""


def code(text: str) -> str:
    style = "margin:.2em 0 .8em 2em;white-space:pre-wrap"
    return f'<pre style="{style}">{escape(text)}</pre>' if text else ""


def folded(summary: str, *parts: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{''.join(parts)}</details>"


def table(
    headings: Sequence[str],
    rows: Iterable[Iterable[Any]],
    text_columns: int = 1,
    count: int | None = None,
) -> str:
    """The first `MOST_ROWS` rows. Give `count` if there are too many to list."""
    listed = list(islice(rows, None if count is None else MOST_ROWS))
    more = (len(listed) if count is None else count) - MOST_ROWS

    def line(tag: str, cells: Iterable[Any]) -> str:
        shown = (
            f'<{tag} style="{_TEXT * (at < text_columns)}">{escape(str(cell))}</{tag}>'
            for at, cell in enumerate(cells)
        )
        return f"<tr>{''.join(shown)}</tr>"

    head = f"<thead>{line('th', headings)}</thead>" if headings else ""
    body = "".join(line("td", row) for row in listed[:MOST_ROWS])
    rest = paragraph(f"And {more:,} more.") if more > 0 else ""
    return f'<table style="margin-left:0">{head}<tbody>{body}</tbody></table>{rest}'


def picture(figure: Any, description: str) -> str:
    """Of a Matplotlib figure."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    data = base64.b64encode(file.getvalue()).decode()
    return f'<img style="max-width:100%" alt="{escape(description)}" src="data:image/png;base64,{data}">'
