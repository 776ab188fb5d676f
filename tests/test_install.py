"""darkcat as users install it. Dependencies come from this environment, so only the build backend is downloaded."""

import json
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.workspace import MACHINE_ENVIRONMENT, ROOT, Workspace


def pip(python, *arguments):
    command = [sys.executable, "-m", "pip", "--quiet", "--python", python, *map(str, arguments), "--no-deps"]
    subprocess.run(command, env=MACHINE_ENVIRONMENT, check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_carries_its_data(source, repo, tmp_path):
    listed = Workspace(ROOT).git("-c", "safe.directory=*", "ls-files", "-z", "-co", "--exclude-standard")
    repo.commit({name: (ROOT / name).read_bytes() for name in listed.split("\0") if (ROOT / name).is_file()})
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    if source == "wheel":
        pip(python, "wheel", repo.path, "--wheel-dir", tmp_path)
        pip(python, "install", *tmp_path.glob("darkcat_review-*.whl"))
    else:
        pip(python, "install", f"git+{repo.path.as_uri()}")
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    assert str(packages) in run(python, "-c", "from darkcat.resources import DATA; print(DATA)")
    darkcat = python.with_name("darkcat")
    assert json.loads(run(darkcat, "demo", "--format", "json"))["verdict"] == "fail"
    assert "<svg" in run(darkcat, "demo", "--format", "html")
    assert "LLM01" in run(darkcat, "redteam", "plan")
