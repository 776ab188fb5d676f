import os

import pytest

from tests.support.workspace import Workspace, clean_environment


@pytest.fixture(autouse=True)
def _clean_environment(tmp_path_factory, monkeypatch):
    """No test may see the machine's keys, logins or git settings."""
    environment = clean_environment(tmp_path_factory.mktemp("home"))
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def folder(tmp_path):
    """A folder that is no repository."""
    return Workspace(tmp_path / "work")


@pytest.fixture
def repo(folder):
    """An empty repository on `main`."""
    folder.git("init", "-q", "-b", "main")
    return folder
