"""`darkcat report`: print a stored run."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command("report")
def report(
    run: Annotated[str | None, typer.Argument(help="A run's id or folder. Default: the latest run.")] = None,
    format: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="terminal, json, markdown, html, sarif or codequality.")
    ] = "terminal",
) -> None:
    """Print a stored run in any format, judged with today's decisions.

    Calls no model, and exits 0 whatever the verdict. To gate on a stored run, use `darkcat check`.
    """
    from darkcat.api import load_run
    from darkcat.cli.output import emit
    from darkcat.report.formats import check_format, render

    check_format(format)
    emit(render(load_run(run), format, run=run or ""), for_terminal=format == "terminal")
