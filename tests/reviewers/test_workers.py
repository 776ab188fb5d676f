"""How the SDKs are spread over processes."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from darkcat.reviewers.gateway.gateway import Gateway
from darkcat.reviewers.model import Status
from tests.support.model_server import ModelServer
from tests.support.panel import NOTHING
from tests.support.reviewers import prompt, scripted, served


@pytest.mark.parametrize(("cores", "processes"), [(1, 2), (2, 3), (8, 4)])
def test_sdks_get_at_most_one_process_a_core_and_programs_their_own(server, monkeypatch, tmp_path, cores, processes):
    monkeypatch.setattr("darkcat.reviewers.gateway.gateway.CORES", cores)
    panel = [*(served(kind, server) for kind in ("openai", "google", "anthropic")), scripted(tmp_path, "print('Hi')")]
    before = set(psutil.Process().children())
    with Gateway() as gateway:
        gateway.prepare(panel)
        assert len(set(psutil.Process().children()) - before) == processes
        assert [gateway.ask(reviewer, prompt()).status for reviewer in panel] == [Status.COMPLETE] * 4
    assert set(psutil.Process().children()) <= before


def test_an_sdk_that_crashes_does_not_take_down_the_one_beside_it(server, monkeypatch, tmp_path):
    monkeypatch.setattr("darkcat.reviewers.gateway.gateway.CORES", 1)
    (tmp_path / "openai.py").write_text("import os\nos._exit(1)\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    panel = [served(kind, server, retries=1) for kind in ("openai", "google")]
    with Gateway() as gateway, ThreadPoolExecutor() as pool:
        gateway.prepare(panel)
        answers = list(pool.map(lambda reviewer: gateway.ask(reviewer, prompt()), panel))
    assert [each.status for each in answers] == [Status.FAILED, Status.COMPLETE]


def test_the_worker_that_starts_first_does_not_take_a_vendors_variables_to_another_server(shop, tmp_path):
    with ModelServer(NOTHING) as other:
        reviewer = {"name": "local", "provider": "openai-compatible", "model": "qwen3", "base_url": other.url}
        (config := tmp_path / "config.yaml").write_text(json.dumps({"reviewers": [reviewer]}))
        private = {"OPENAI_API_KEY": "private-key", "OPENAI_CUSTOM_HEADERS": "X-Team: private-team"}
        assert shop.darkcat("review", "--config", config, env=private).returncode == 0
    (request,) = other.requests
    assert "private" not in str(request.headers)
