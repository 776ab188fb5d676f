"""darkcat check"""

import shlex
from typing import Annotated

import typer

from darkcat.cli import options
from darkcat.cli.output import emit, show

app = typer.Typer()


@app.command("check")
def check(
    staged: Annotated[bool, typer.Option("--staged", help="Check what is staged.")] = False,
    base: options.Base = None,
) -> None:
    """Pass only if this exact code has a passing review. Calls no model."""
    from darkcat.adjudicate.check import change_to_check
    from darkcat.adjudicate.check import check as check_change
    from darkcat.result import Verdict
    from darkcat.runs.store import Store

    store = Store.at(None)
    selection = change_to_check(store.repository, base, staged)
    result = check_change(store, selection)
    if result is None:
        flags = [f"--{selection.mode}"] * (selection.mode != "branch") + ["--base", selection.base] * bool(
            selection.base
        )
        what = {"staged": "what is staged", "worktree": "this branch with its uncommitted and untracked files"}
        command = shlex.join(["darkcat", "review", *filter(None, flags)])
        emit(f"INCONCLUSIVE  No run covers {what.get(selection.mode, 'this branch as it stands')}.\nRun: {command}")
        raise typer.Exit(Verdict.INCONCLUSIVE.exit_code)
    show(result, "terminal")
    raise typer.Exit(result.verdict.exit_code)
