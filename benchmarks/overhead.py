"""Whole-process times of darkcat and its peers against an instant loopback model, in one run.

    python3.11 -m venv gito && gito/bin/pip install 'gito.bot==4.5.*'
    python3.12 -m venv pr-agent && pr-agent/bin/pip install 'pr-agent==0.49.*'
    .venv/bin/python -m benchmarks.overhead --gito gito --pr-agent pr-agent

Without the two environments it times darkcat alone.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from tests.support.model_server import ModelServer, Reply
from tests.support.panel import reply
from tests.support.workspace import DARKCAT, Workspace, clean_environment

SIZES = (1, 12, 150)
MODEL = "gpt-6.2-sol"
FINDING = {"file": "module_0.py", "line": "1", "severity": "low", "title": "The flag is never read"}
PR_AGENT_REPLY = "review:\n  key_issues_to_review: []\n  security_concerns: |\n    No\n"


def make_change(folder, size):
    """Real code: modules of the standard library, each with a function added."""
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    texts = ["".join(path.read_text(encoding="utf-8").splitlines(True)[:150]) for path in library[:size]]
    repo = Workspace(folder)
    repo.git("init", "-q", "-b", "main")
    repo.commit({f"module_{number}.py": text for number, text in enumerate(texts)})
    repo.git("checkout", "-q", "-b", "feature")
    added = "\n\ndef scale_{0}(values):\n    total = sum(values)\n    return [value / total for value in values]\n"
    repo.commit({f"module_{number}.py": text + added.format(number) for number, text in enumerate(texts)})
    (folder.parent / f"{size}.diff").write_text(repo.git("diff", "main") + "\n", encoding="utf-8")
    return repo.path


def peers(gito, pr_agent, url, size):
    """Each peer's command, variables and model reply, with its price-map and tokenizer downloads off."""
    (tokenizers,) = pr_agent.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    offline = {"TIKTOKEN_CACHE_DIR": str(tokenizers), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    for_gito = {"LLM_API_TYPE": "openai", "LLM_API_KEY": "dummy", "LLM_API_BASE": f"{url}/v1", "MODEL": MODEL}
    for_pr_agent = {"OPENAI__KEY": "dummy", "OPENAI__API_BASE": f"{url}/v1", "CONFIG__LOG_LEVEL": "ERROR"}
    return {
        "Gito": ([gito / "bin/gito", "review", "--against", "main", "--out", "../gito"], offline | for_gito, "[]"),
        "PR-Agent": (
            [pr_agent / "bin/pr-agent", "--diff-file", f"../{size}.diff", "--output", "../review.md", "review"],
            offline | for_pr_agent,
            PR_AGENT_REPLY,
        ),
    }


def medians(contenders, folder, server, runs):
    """The contenders take turns, so that a slow minute hits all alike. The first turn only warms up."""
    seconds = {name: [] for name in contenders}
    for _ in range(runs + 1):
        for name, (command, variables, answer) in contenders.items():
            server.default = answer
            server.requests.clear()
            if answer:
                # With nothing remembered, a review runs in full under its default options.
                shutil.rmtree(folder / ".git/darkcat", ignore_errors=True)
            start = time.perf_counter()
            done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
            seconds[name].append(time.perf_counter() - start)
            if done.returncode or (answer and not server.requests):
                sys.exit(f"{name} exited {done.returncode} after {len(server.requests)} requests:\n{done.stderr}")
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def show(title, seconds, *baselines):
    print(f"\n{title}")
    for name, taken in seconds.items():
        ratios = [f"{taken / seconds[base]:5.2f} x {base}" for base in baselines if base in seconds]
        print(f"  {name:34}{taken:6.2f} s  {'  '.join(ratios)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description="Time darkcat beside its peers.")
    parser.add_argument("--gito", type=lambda text: Path(text).resolve(), help="Gito's virtual environment")
    parser.add_argument("--pr-agent", type=lambda text: Path(text).resolve(), help="PR-Agent's virtual environment")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with_peers = options.gito and options.pr_agent
    with tempfile.TemporaryDirectory() as scratch, ModelServer(reply(FINDING)) as server:
        os.environ.clear()
        os.environ.update(clean_environment(scratch))
        keys, review = server.environment(), [DARKCAT, "review"]
        for size in SIZES:
            folder = make_change(Path(scratch, f"change-{size}"), size)
            contenders = (peers(options.gito, options.pr_agent, server.url, size) if with_peers else {}) | {
                "import anthropic": ([sys.executable, "-c", "import anthropic"], {}, None),
                "darkcat, one OpenAI reviewer": ([*review, "-r", "openai"], keys, reply(FINDING)),
                "darkcat, one Claude reviewer": ([*review, "-r", "anthropic"], keys, reply(FINDING)),
                "darkcat, three families": (review, keys, reply(FINDING)),
                "darkcat, cached rerun": (review, keys, None),
                "darkcat check": ([DARKCAT, "check"], {}, None),
            }
            show(f"{size} files", medians(contenders, folder, server, options.runs), "Gito", "import anthropic")

        helps = {"Gito": ([options.gito / "bin/gito", "--help"], {}, None)} if with_peers else {}
        helps["darkcat"] = ([DARKCAT, "--help"], {}, None)
        show("--help", medians(helps, folder, server, options.runs), "Gito")
        slow = {"darkcat": (review, keys, Reply(reply(FINDING), delay=10))}
        show("Three reviewers that take 10 s each, 12 files", medians(slow, Path(scratch, "change-12"), server, 3))


if __name__ == "__main__":
    main()
