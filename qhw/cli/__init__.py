"""The `qhw` command: argument parsing and printing only. Each command imports what it needs."""

import io
import sys
import warnings
from typing import Annotated, Any

import typer

import qhw
from qhw.cli import assess, circuits, counts, devices, fit, fuse, gan, qsvm, simulate, study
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
app.add_typer(gan.app, name="gan")
app.command()(assess.assess)
app.command()(assess.advise)
for command in (circuits.check, circuits.compile, simulate.simulate, qsvm.qsvm, fuse.fuse):
    app.command()(command)
app.command()(counts.compare)
app.command()(fit.fit)
app.command()(counts.measured)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"qhw {qhw.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _warn(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    """qhw's own warnings as one line each. Those of its libraries are not for its users."""
    if category.__module__.startswith("qhw."):
        errors.print(f"Warning: {message}", soft_wrap=True)


def main() -> None:
    """Exits with 1 if a circuit does not fit its device, and with 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks ± or µ shows ? instead
        sys.stdout.reconfigure(errors="replace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _warn
            app(prog_name="qhw")
    except QhwError as error:
        errors.print(f"Error: {error}", soft_wrap=True)
        sys.exit(1 if isinstance(error, DoesNotFitError) else 2)
