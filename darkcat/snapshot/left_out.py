"""Work that the user may think is under review. It is a warning, or an error when nothing else is under review."""

from darkcat.errors import DarkcatError
from darkcat.snapshot.model import Selection, Snapshot
from darkcat.snapshot.paths import quoted, selected
from darkcat.snapshot.repository import Repository
from darkcat.snapshot.revisions import dirty_submodules, uncommitted_paths
from darkcat.text import counted


def left_out(selection: Selection, snapshot: Snapshot, repository: Repository) -> list[str]:
    is_empty = not snapshot.chunks and not snapshot.secrets
    if selection.mode == "worktree":
        paths = [path for path in dirty_submodules(repository) if selected(path, selection.paths)]
        warnings = [f"The submodule {quoted(path)} has uncommitted work. Run darkcat inside it." for path in paths]
        if warnings and is_empty:
            raise DarkcatError(warnings[0])
        return warnings
    if not _concerns_checkout(selection, snapshot, repository):
        return []
    paths = [path for path in uncommitted_paths(repository) if selected(path, selection.paths)]
    work = f"{counted(len(paths), 'file')} with uncommitted changes"
    if paths and is_empty:
        cause = "Nothing is staged" if selection.mode == "staged" else "The commits hold nothing to review"
        raise DarkcatError(f"{cause}, but you have {work}. Review those with --worktree.")
    return [f"This review leaves out {work}. Use --worktree for those."] if paths else []


def _concerns_checkout(selection: Selection, snapshot: Snapshot, repository: Repository) -> bool:
    if selection.mode == "staged":
        return not snapshot.files
    if selection.branches:
        return repository.resolve("HEAD") in (revision.head_commit for revision in snapshot.revisions)
    return selection.mode != "range"
