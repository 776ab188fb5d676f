"""darkcat report"""

import typer

from darkcat.cli import options
from darkcat.cli.output import show

app = typer.Typer()


@app.command("report")
def report(run: options.RunName = None, form: options.Format = "terminal") -> None:
    """Print a stored run in any format.

    It is judged with today's decisions. Calls no model, and exits 0 whatever the verdict.
    To gate on a stored run, use `darkcat check`.
    """
    from darkcat.api import load_run

    show(load_run(run), form, run or "")
