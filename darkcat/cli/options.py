"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Format = Annotated[
    Literal["terminal", "json", "markdown", "html", "sarif", "codequality"],
    typer.Option("--format", case_sensitive=False, help="The form of the result on stdout."),
]
Reviewers = Annotated[
    list[str] | None,
    typer.Option(
        "--reviewer", "-r", metavar="PROVIDER:MODEL", help="A reviewer, or a configured one's name. Repeatable."
    ),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="Your config file, in place of the usual one.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the run in this folder.")]
Base = Annotated[str | None, typer.Option(metavar="REF", help="The branch to be merged into. Default: found for you.")]
MaxCost = Annotated[float | None, typer.Option(metavar="USD", help="Spend at most this much. Default: 10.")]
RunName = Annotated[str | None, typer.Argument(metavar="[RUN]", help="A run's id or folder. Default: the latest.")]
