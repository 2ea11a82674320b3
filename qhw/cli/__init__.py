"""The `qhw` command: argument parsing and printing only. Each command imports what it needs."""

import sys

import typer

from qhw.cli import circuits, devices, simulate, study
from qhw.cli.printing import errors
from qhw.core.errors import DoesNotFitError, QhwError

app = typer.Typer(
    help="Will this quantum model survive on that chip?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(study.app, name="study")
app.add_typer(devices.app, name="devices")
app.command()(circuits.check)
app.command()(circuits.compile)
app.command()(simulate.simulate)


def main() -> None:
    """Exits with 1 if a circuit does not fit its device, and with 2 for bad input."""
    try:
        app(prog_name="qhw")
    except QhwError as error:
        errors.print(f"Error: {error}", soft_wrap=True)
        sys.exit(1 if isinstance(error, DoesNotFitError) else 2)
