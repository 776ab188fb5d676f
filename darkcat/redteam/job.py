"""Starting, resuming and pricing a red-team run: from what the user asked for to the runner."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from darkcat.errors import DarkcatError
from darkcat.redteam.cases.batteries import assemble, battery_of
from darkcat.redteam.cases.model import Case, ReviewCase
from darkcat.redteam.cases.policy import working_policy
from darkcat.redteam.cases.regressions import added_cases, past_breaks
from darkcat.redteam.run.estimate import estimates
from darkcat.redteam.run.folder import RedTeamRun, red_team_runs
from darkcat.redteam.run.http_target import check_variables
from darkcat.redteam.run.model import Choice, LeftOut, RedTeamManifest
from darkcat.redteam.run.runner import Runner, Task, tasks
from darkcat.redteam.run.targets import Targets, choose_targets
from darkcat.reviewers.cost import cap_of
from darkcat.reviewers.estimate import CostEstimate, check_cap, chunk_tokens, toward_cap
from darkcat.reviewers.gateway.gateway import Gateway
from darkcat.reviewers.prompt import prompt_version
from darkcat.runs.store import PanelChoice, Store, new_run_id
from darkcat.snapshot.model import Policy
from darkcat.text import digest


class Proposal(Struct, frozen=True):
    """A run that has not begun, or the rest of one that has."""

    choice: Choice
    targets: Targets
    cases: list[Case]
    warnings: list[str]
    todo: list[Task]
    left_out: Sequence[LeftOut] = ()

    @property
    def estimates(self) -> list[CostEstimate]:
        return estimates(self.targets, ((task.case, task.bare, name) for task in self.todo for name in task.names))


@dataclass(kw_only=True)
class RedTeamJob:
    store: Store
    config: Path | None = None
    reviewers: tuple[str, ...] = ()
    out: Path | None = None
    max_cost: float | None = None
    jobs: int | None = None
    on_progress: Callable[[int, int], None] = lambda done, total: None

    def __post_init__(self) -> None:
        self.cap = cap_of(self.max_cost)

    @cached_property
    def policy(self) -> Policy:
        return working_policy(self.store)

    def propose(self, choice: Choice, targets: Targets | None = None) -> Proposal:
        targets = targets or choose_targets(self.config, self.reviewers, choice.target, choice.judge)
        cases, warnings, left_out = assemble(choice, self._past(choice), targets.endpoint)
        todo = tasks(cases, choice, targets, {})
        if choice.guardrail_delta and not any(task.bare for task in todo):
            warnings.append("There is no guardrail delta: darkcat's defences apply to review cases only.")
        proposal = Proposal(choice, targets, cases, warnings, todo, left_out)
        if (
            battery_of(choice) == "per-change"
            and not choice.repeats
            and (full := toward_cap(proposal.estimates)) > self.cap
        ):
            once = replace(choice, repeats=1)
            warnings.append(
                f"Each case is tried once, to fit the cap. The usual repeats would cost about ${full:,.0f}."
            )
            return replace(proposal, choice=once, todo=tasks(cases, once, targets, {}))
        return proposal

    def propose_rest(self, run: RedTeamRun, asked: Choice) -> Proposal:
        manifest, choice = run.manifest, run.manifest.choice
        if self.out or not asked.fits(choice):
            raise DarkcatError("--resume continues a run as it began. It takes no other cases, target or folder.")
        before = self.store.remembered_panel(manifest.id)
        # A folder from elsewhere must not choose who is called.
        if before is None and (asked.target, asked.judge) != (choice.target, choice.judge):
            raise DarkcatError("This run began elsewhere. To resume it, name its --target and --judge again.")
        before = before or PanelChoice()
        config = self.config or (Path(before.config) if before.config else None)
        targets = choose_targets(config, self.reviewers or before.reviewers, choice.target, choice.judge)
        if targets.infos != manifest.reviewers:
            began = ", ".join(
                f"{reviewer.name} ({reviewer.model or reviewer.provider})" for reviewer in manifest.reviewers
            )
            raise DarkcatError(f"This run attacks {began}. Resume it with the same, or start a new run.")
        has_reviews = any(isinstance(case, ReviewCase) for case in run.cases)
        if has_reviews and self._prompt_version() != manifest.prompt_version:
            raise DarkcatError("The instructions or the policy's rules have changed since this run. Start a new one.")
        cases = self._unmasked(run, targets) if manifest.masked_cases else run.cases
        return Proposal(choice, targets, cases, [], tasks(cases, choice, targets, run.attempts))

    def start(self, proposal: Proposal) -> RedTeamRun:
        now, safe = datetime.now(UTC), list(map(proposal.targets.secrets.mask_case, proposal.cases))
        manifest = RedTeamManifest(
            id=new_run_id(now),
            created=now.isoformat(timespec="seconds"),
            choice=proposal.choice,
            reviewers=proposal.targets.infos,
            prompt_version=self._prompt_version(),
            masked_cases=safe != proposal.cases,
            warnings=tuple(proposal.warnings),
            left_out=tuple(proposal.left_out),
        )
        config = str(self.config.resolve()) if self.config else None
        self.store.remember_panel(manifest.id, PanelChoice(config, self.reviewers))
        with red_team_runs(self.store).new_folder(manifest.id, self.out) as folder:
            run = RedTeamRun(folder)
            run.write(manifest, safe)
        return run

    def check(self, proposal: Proposal) -> None:
        """Refuse what could not finish, before anything is spent."""
        if proposal.targets.endpoint:
            check_variables(proposal.targets.endpoint)
        if any(isinstance(task.case, ReviewCase) for task in proposal.todo):
            chunk_tokens(proposal.targets.panel)
        check_cap(proposal.estimates, self.cap, narrow="cut it down with --repeats 1, --target or --case")

    @contextmanager
    def runner(self, run: RedTeamRun, targets: Targets) -> Iterator[Runner]:
        with run.locked(), Gateway(self.cap) as gateway:
            gateway.prepare(filter(None, (*targets.panel, targets.judge)))
            yield Runner(run, targets, self.policy, gateway, self.jobs, self.on_progress)

    def _past(self, choice: Choice) -> list[Case]:
        if choice.files:
            return []
        wants_all = battery_of(choice) == "regression"
        return [*added_cases(self.store), *(past_breaks(self.store, choice.target) if wants_all else ())]

    def _unmasked(self, run: RedTeamRun, targets: Targets) -> list[Case]:
        choice, masked = run.manifest.choice, targets.secrets.mask_case
        originals = {case.id: case for case in assemble(choice, self._past(choice), targets.endpoint).cases}
        if changed := [case.id for case in run.cases if case.id not in originals or masked(originals[case.id]) != case]:
            raise DarkcatError(f"The case '{changed[0]}' has changed since this run began. Start a new run.")
        return [originals[case.id] for case in run.cases]

    def _prompt_version(self) -> str:
        own = f"+{digest(repr(self.policy))[:8]}" if self.policy != Policy() else ""
        return prompt_version() + own
