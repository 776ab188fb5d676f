"""Where runs are kept, and finding one."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from darkcat import stored
from darkcat.errors import DarkcatError
from darkcat.runs.folder import CONTENTS, MANIFEST, Run
from darkcat.snapshot.repository import Repository

ELSEWHERE = "elsewhere.txt"
EARLIER = "earlier"


class PanelChoice(Struct, frozen=True):
    config: str | None = None
    reviewers: tuple[str, ...] = ()


def new_run_id(now: datetime) -> str:
    """Sorts by time."""
    return f"{now.astimezone(UTC):%Y%m%d-%H%M%S-%f}"[:-3] + os.urandom(2).hex()


def make_room(out: Path, run_id: str) -> Path:
    """Scripts read `--out` expecting the newest run there, and nothing that is in it already may be lost."""
    out = out.resolve()
    if (out / MANIFEST).exists():
        aside = out / EARLIER / Path(Run(out).manifest.id).name
        aside.mkdir(parents=True, exist_ok=True)
        for path in [path for pattern in CONTENTS for path in out.glob(pattern)]:
            path.replace(aside / path.name)
    elif out.exists() and any(out.iterdir()):
        out /= run_id
    # Keeps the run out of a later --worktree review, and out of `git add -A`.
    if not (out / ".gitignore").exists():
        stored.write_whole(out / ".gitignore", "*\n")
    return out


class Store:
    """In the git directory, where no commit can plant a run. Outside a repository, in the user's data folder."""

    def __init__(self, repository: Repository | None) -> None:
        self.repository = repository
        if repository:
            self.home = repository.common_dir / "darkcat"
        else:
            from platformdirs import user_data_path

            self.home = user_data_path("darkcat", appauthor=False)
        self.reviews = self.home / "reviews"

    @classmethod
    def at(cls, cwd: str | Path | None) -> "Store":
        return cls(Repository.find(Path(cwd or Path.cwd())))

    def new_folder(self, run_id: str, out: Path | None) -> Path:
        if out is None:
            return self.reviews / run_id
        folder = make_room(out, run_id)
        stored.write_whole(self.reviews / run_id / ELSEWHERE, os.fsencode(folder))
        return folder

    def open(self, run: str | Path | None = None) -> Run:
        """A run by its folder or id; by default the latest."""
        if run is None or run == "latest":
            if latest := next(self.runs(), None):
                return latest
            raise DarkcatError("There is no run here yet. Make one with `darkcat review`.")
        if found := self.find(run):
            return found
        raise DarkcatError(f"'{run}' is neither a run's folder nor the id of a run in {self.reviews}.")

    def find(self, run: str | Path) -> Run | None:
        # The id goes first, so that a folder of that name in the change cannot stand in for the run.
        if Path(run).name == str(run) and (found := self._by_id(str(run))):
            return found
        return Run(Path(run)) if (Path(run) / MANIFEST).is_file() else None

    def runs(self) -> Iterator[Run]:
        """Newest first."""
        ids = sorted((entry.name for entry in self.reviews.iterdir()), reverse=True) if self.reviews.is_dir() else []
        return filter(None, map(self._by_id, ids))

    def remember_panel(self, run_id: str, choice: PanelChoice) -> None:
        """Kept apart from the run, whose folder may travel: a copied run must not name a config to execute."""
        stored.save(self.home / "panels" / f"{run_id}.json", choice)

    def remembered_panel(self, run_id: str) -> PanelChoice | None:
        path = self.home / "panels" / f"{Path(run_id).name}.json"
        return stored.load(path, PanelChoice) if path.is_file() else None

    def _by_id(self, run_id: str) -> Run | None:
        folder = self.reviews / run_id
        if (folder / MANIFEST).is_file():
            return Run(folder)
        if not (folder / ELSEWHERE).is_file():
            return None
        out = Path(os.fsdecode((folder / ELSEWHERE).read_bytes()))
        runs = (Run(each) for each in (out / EARLIER / run_id, out) if (each / MANIFEST).is_file())
        return next((run for run in runs if run.manifest.id == run_id), None)
