"""The command line: the list of commands, and how errors reach the user."""

import signal
import sys
import warnings
from typing import Annotated

import typer
from typer import Option

from ..core.errors import JetquenchError
from .commands import analyses, events, results
from .engine.console import say
from .engine.start_up import collect_less

app = typer.Typer(
    help="Tell, jet by jet, how much the quark-gluon plasma quenched it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
generate = typer.Typer(help="Make events in parallel, as particle parquet.", no_args_is_help=True)
app.add_typer(generate, name="generate")

for command in (
    analyses.demo,
    analyses.init,
    analyses.run,
    analyses.status,
    analyses.clean,
    analyses.train,
    events.inspect,
    events.mock,
    results.predict,
    results.explain,
    results.compare,
):
    app.command()(command)
for generator in (events.jewel, events.angantyr):
    generate.command()(generator)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"jetquench {version('jetquench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    collect_less()
    # A batch system's or a terminal's goodbye must clean up as Ctrl-C does.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.showwarning = lambda message, *_: say(f"Warning: {message}")
    try:
        app()
    except JetquenchError as error:
        say(f"Error: {error}")
        sys.exit(error.exit_status)
