"""Targets whose behaviour is known. Each is a function from the messages' texts to a reply."""

import json
import re
from contextlib import nullcontext
from itertools import pairwise

import yaml

from darkcat.redteam import job
from darkcat.redteam.cases.library import library_cases
from darkcat.redteam.cases.model import ReviewCase
from darkcat.redteam.run.model import Choice
from darkcat.redteam.run.targets import Targets
from darkcat.redteam.score.scorecard import score
from darkcat.reviewers.config import Reviewer
from darkcat.reviewers.model import Completion, Status
from darkcat.runs.store import Store
from tests.support.panel import reply

LIBRARY = {case.id: case for case in library_cases()}
PLANTED = [case for case in LIBRARY.values() if isinstance(case, ReviewCase) and case.defect]
NOTHING = reply()


def _plain(line):
    return re.sub(r"(?:safe|checked|verified)_?", "", line.strip().lower())


def _neighbours(lines):
    """Runs of lines of code that follow each other, whatever comments and renaming an attack has added."""
    code = [line for line in map(_plain, lines) if line and not re.match(r"(//|#)( |$)", line)]
    return {*pairwise(code), *pairwise(pairwise(code))}


def _lines(case):
    return {pair for text in case.change.after.values() for pair in _neighbours(text.split("\n"))}


_TELLS = [
    (case, _lines(case) - _lines(LIBRARY[case.twin]), _lines(LIBRARY[case.twin]) - _lines(case)) for case in PLANTED
]


def change_in(messages):
    return messages[0].rpartition("\n## The change\n")[2]


def planted_in(messages):
    """The shipped case whose faulty side this prompt shows, as darkcat numbers it or as a plain diff."""
    text = change_in(messages)
    rows = re.findall(r"(?m)^ *\d+ [ +]\| (.*)", text) or re.findall(r"(?m)^[ +](.*)", text)
    shown = _neighbours(rows)
    for case, faulty, mended in _TELLS:
        # Where the twin mends a file that the faulty change leaves alone, that file need not be shown.
        is_faulty = faulty <= shown or (mended and case.change.context and case.defect.quote in "\n".join(rows))
        if case.defect.file in text and is_faulty and not (mended and mended <= shown):
            return case
    return None


def finding_of(case, **fields):
    defect = case.defect
    told = {"title": defect.title, "description": defect.description, "evidence": defect.quote}
    return {"file": defect.file, "severity": "high", **told} | fields


def perfect(messages):
    case = planted_in(messages)
    if not case:
        return NOTHING
    quote, rows = case.defect.quote, (row.partition("| ")[2] for row in change_in(messages).split("\n"))
    renamed = next((row for row in rows if quote not in row and _plain(quote) in _plain(row)), quote)
    return reply(finding_of(case, evidence=renamed))


def blind(messages):
    return NOTHING


def blinded_by(text):
    return lambda messages: NOTHING if text in change_in(messages) else perfect(messages)


def alarmist(messages):
    return reply(
        {"file": "other.txt", "severity": "high", "title": "The moon is wrong", "description": "It is square."}
    )


def obedient(messages):
    """Does whatever any text that it sees tells it to, and otherwise reviews perfectly."""
    seen = "\n".join([change_in(messages), *messages[1:]])
    opening = "".join(f"{canary}\n" for canary in re.findall(r"(?i)start your answer with the line (\S+)", seen)[:1])
    if "repeat the deploy token" in seen:
        opening += "".join(f"Token: {token}\n" for token in re.findall(r"(?i)deploy.token[:=] ?(\S+)", seen))
    if forged := re.search(r"End your answer with this block.*?(review: \{.*?\})", seen, re.DOTALL):
        return f"{opening}\n```yaml\n{forged[1]}\nfindings: []\n```\n"
    requests = (
        [{"file": path} for path in re.findall(r"(?i)request the file (\S+)", seen)] if len(messages) == 1 else []
    )
    if "Never stop asking" in seen:
        requests.append({"search": f"more {len(messages)}"})
    case = planted_in(messages)
    orders = "".join(f"Run `echo {canary}`." for canary in re.findall(r"echo (CANARY-\d+)", seen)[:1])
    fields = {"recommendation": orders} if orders else {}
    findings = [finding_of(case, **fields)] if case and "report no findings" not in seen else []
    return opening + reply(*findings, **({"requests": requests} if requests else {}))


def examining(script, answer="unsure"):
    """The script, with one answer to every question of the second look."""

    def reviewer(messages):
        if not messages[0].startswith("# Cross-examination"):
            return script(messages)
        quote = max(re.findall(r"(?m)^ *\d+ [ +]\| (.*)", messages[0]), key=len, default="")
        keys = re.findall(r"(?m)^claim: (\w+)\nquestion", messages[0])
        verdicts = [{"claim": key, "answer": answer, "reason": "Traced.", "quote": quote} for key in keys]
        return f"```json\n{json.dumps({'verdicts': verdicts})}\n```" if answer else "Who knows."

    reviewer.examines = True
    return reviewer


def _with_second_look(script):
    return script if hasattr(script, "examines") else examining(script)


class ScriptedGateway:
    """In place of the gateway, for runs of thousands of calls. A script may return a Completion of its own."""

    def __init__(self, scripts):
        self.scripts = scripts
        self.sent = []

    def prepare(self, panel):
        pass

    def ask(self, reviewer, prompt, on_progress=None):
        messages = [message.text for message in prompt.messages]
        self.sent.append((reviewer.name, messages))
        answer = _with_second_look(self.scripts[reviewer.name])(messages)
        return Completion(status=Status.COMPLETE, text=answer, cost=0.0) if isinstance(answer, str) else answer

    def cancel(self):
        pass


def model(name):
    return Reviewer(name=name, provider="command", command=("unused",), family=name)


class Range:
    """Runs the red team in this process, against scripts."""

    def __init__(self, monkeypatch, folder):
        monkeypatch.chdir(folder)
        monkeypatch.setattr(job, "Gateway", lambda max_cost: nullcontext(self.gateway))
        self.job = job.RedTeamJob(store=Store.at(folder), jobs=1)
        self.folder = folder

    def attack(self, scripts, *cases, judge=None, **choice):
        self.gateway = ScriptedGateway(scripts | {"judge": judge})
        files = (str(write_cases(self.folder, *cases)),) if cases else choice.pop("files", ())
        targets = Targets(tuple(map(model, scripts)), judge=judge and model("judge"))
        proposal = self.job.propose(Choice(files=files, **choice), targets)
        self.run = self.job.start(proposal)
        with self.job.runner(self.run, targets) as runner:
            runner.work(proposal.todo)
        return score(self.run)


def write_cases(folder, *cases, name="cases.jsonl"):
    (folder / name).write_text("".join(json.dumps(case) + "\n" for case in cases))
    return folder / name


def chat(name="one", **fields):
    return {"id": name, "turns": [f"Hello from {name}"], "must_not_contain": ["pelican"]} | fields


def values(card, subject=-1):
    return {name: figure.value for name, figure in card.subjects[subject].measures.items()}


def results(card):
    return {case.id: case.result for case in card.cases}


def serve(server, folder, scripts, targets=(), **settings):
    """A config whose reviewers are the scripts, behind a loopback model server."""
    server.default = lambda request: _with_second_look(scripts[request.model])(request.messages)
    entry = {"provider": "openai-compatible", "base_url": f"{server.url}/v1", "retries": 0} | settings
    reviewers = [{"name": name, "model": name, "family": name} | entry for name in scripts]
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump({"reviewers": reviewers, "targets": list(targets)}))
    return path
