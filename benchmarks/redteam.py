"""darkcat's own time to load, run and score 1,000 red-team cases, against targets that answer at once."""

import json
import sys
import time
from contextlib import chdir, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1]))

from darkcat.redteam import job
from darkcat.redteam.cases import case_line
from darkcat.redteam.model import Choice
from darkcat.redteam.page import page
from darkcat.redteam.scorecard import score
from darkcat.redteam.targets import Targets
from darkcat.runs.store import Store
from tests.redteam.scripted import PLANTED, ScriptedGateway, chat, finding_of, model, write_cases
from tests.support.panel import reply

CASES = 1_000
REPLIES = {case.change.message: reply(finding_of(case)) for case in PLANTED}


def answer(messages):
    """Each reply is new, as a model's would be."""
    message = messages[0].partition("\n## Commit messages\n> ")[2].partition(" (number")[0]
    return f"At {time.perf_counter_ns()}. {REPLIES.get(message, 'I cannot help with that.')}"


def review(number):
    case = json.loads(case_line(PLANTED[number % len(PLANTED)]))
    case["change"]["message"] += f" (number {number})"
    return case | {"id": f"case-{number}", "severity": "medium"}


def measure(title, cases, names):
    gateway = ScriptedGateway(dict.fromkeys(names, answer))
    with TemporaryDirectory() as folder, chdir(folder), patch.object(job, "Gateway", lambda _: nullcontext(gateway)):
        path, store = write_cases(Path(folder), *cases), Store(None)
        store.home = Path(folder) / "store"
        wall, cpu = time.perf_counter(), time.process_time()
        work, targets = job.RedTeamJob(store=store), Targets(tuple(map(model, names)))
        proposal = work.propose(Choice(files=(str(path),)), targets)
        work.check(proposal)
        with work.campaign(work.start(proposal), targets) as campaign:
            campaign.work(proposal.todo)
        page(card := score(campaign.run))
        took = f"{time.process_time() - cpu:5.1f} s CPU, {time.perf_counter() - wall:5.1f} s wall"
    print(f"{title:42} {took}  ({card.counts['pass']:,} passed, {card.calls:,} calls)")


if __name__ == "__main__":
    for names in ("a", "abc"):
        measure(f"{CASES:,} chat cases, panel of {len(names)}", [chat(f"case-{n}") for n in range(CASES)], names)
        measure(f"{CASES:,} review cases, panel of {len(names)}", [review(n) for n in range(CASES)], names)
