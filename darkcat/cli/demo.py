"""darkcat demo"""

import typer

from darkcat.cli import options
from darkcat.cli.output import note, show

app = typer.Typer()


@app.command("demo")
def demo(form: options.Format = "terminal", out: options.Out = None) -> None:
    """Review a small example with recorded replies. Needs no key."""
    from darkcat.demo import run_demo

    show(run_demo(out), form, str(out) if out else None)
    note("\nThat was the demo, on recorded replies. To review your own branch, set a key and run `darkcat review`.")
