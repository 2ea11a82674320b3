"""What all commands share in how they print. Results go to stdout, and all else to stderr."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from qhw.study import StudyProgress

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

# No markup, since names come from users' files. In a pipe, rows stay whole.
_PLAIN: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False}
out = Console(width=None if sys.stdout.isatty() else 200, **_PLAIN)
errors = Console(stderr=True, **_PLAIN)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, default=str))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[Any]], text_columns: int = 1
) -> None:
    """The first `text_columns` are aligned left, and the rest right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(
            heading, justify="left" if index < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(str, row))
    out.print(table)


def print_frame(table: Any, text_columns: int = 1) -> None:
    print_table(list(table.columns), table.values, text_columns)


@contextmanager
def progress_display() -> Iterator["StudyProgress"]:
    """Bars in a terminal. Elsewhere, a line for each quarter of each task."""
    if not errors.is_terminal:

        def log(task: str, done: int, total: int) -> None:
            if done == 0 or 4 * done // total > 4 * (done - 1) // total:
                errors.print(f"{task}: {done}/{total}", soft_wrap=True)

        yield log
        return

    from rich import progress

    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    ]
    with progress.Progress(*columns, console=errors) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def draw(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task, total=total)
            bars.update(tasks[task], completed=done, total=total)

        yield draw
