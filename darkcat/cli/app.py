"""The table of commands."""

import importlib

import typer

_MODULES = (
    "demo", "review", "adjudicate", "fix", "check", "report", "runs", "hosts.publish", "hosts.ci", "hosts.pull",
    "triangulate", "stats", "redteam", "init", "doctor", "agents.mcp", "agents.rebut", "agents.hook",
)  # fmt: skip


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"darkcat {version('darkcat-review')}")
        raise typer.Exit


def _root(version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version.")) -> None:
    """Code review by three model families, gated on their agreement.

    Exit codes: 0 pass, 1 blocking findings, 2 usage or set-up error, 3 inconclusive.
    """


def build_app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    # Building a command costs milliseconds, so only help and completion build them all.
    named = [module for module in _MODULES if module.rpartition(".")[2] in arguments[:1]]
    for module in named or _MODULES:
        app.add_typer(importlib.import_module(f"darkcat.cli.{module}").app)
    return app
