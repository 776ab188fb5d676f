"""From the user's options to one choice of change."""

from collections.abc import Sequence

from darkcat.errors import DarkcatError
from darkcat.snapshot.model import Mode, Selection


def select(
    *,
    branches: Sequence[str],
    base: str | None,
    staged: bool,
    worktree: bool,
    commits: str | None,
    patch: bytes | None,
    whole_tree: bool,
    paths: Sequence[str],
    intent: str,
    trust_head: bool,
) -> Selection:
    asked: dict[Mode, bool] = {
        "branch": bool(branches),
        "staged": staged,
        "worktree": worktree,
        "range": commits is not None,
        "patch": patch is not None,
        "all": whole_tree,
    }
    modes = [mode for mode, wanted in asked.items() if wanted]
    if len(modes) > 1:
        names = " and ".join("a branch name" if mode == "branch" else f"--{mode}" for mode in modes)
        raise DarkcatError(f"{names} each choose the change. Use one of them; --path narrows it to some files.")
    mode = modes[0] if modes else "branch"
    if base is not None and mode in ("range", "patch", "all"):
        raise DarkcatError(f"--base has no meaning with --{mode}. Leave it out.")
    return Selection(
        mode=mode,
        branches=tuple(branches),
        base=base,
        range=commits or "",
        patch=patch or b"",
        paths=tuple(paths),
        intent=intent,
        trust_head=trust_head,
    )
