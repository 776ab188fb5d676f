"""Real folders, real git and the real command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
DARKCAT = str(Path(sys.executable).with_name("darkcat"))
# Captured before the tests clean it, for the few that install packages or look for a program.
MACHINE_ENVIRONMENT = dict(os.environ)
_GIT_FOLDER = str(Path(shutil.which("git")).parent)


def clean_environment(home):
    return {
        "PATH": os.pathsep.join([_GIT_FOLDER, os.defpath]),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        # Shared, or each test's new home would compile the secret rules again.
        "KF_RULE_CACHE_DIR": str(ROOT / ".pytest_cache" / "secret-rules"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_NAME": "Tester",
        "GIT_AUTHOR_EMAIL": "tester@example.com",
        "GIT_COMMITTER_NAME": "Tester",
        "GIT_COMMITTER_EMAIL": "tester@example.com",
    }


class Workspace:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    def write(self, files):
        """Write text or bytes to each path; None deletes it."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.path, check=True, capture_output=True)
        return done.stdout.decode(errors="surrogateescape").strip()

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def darkcat(self, *arguments, env=None, stdin="", cwd="."):
        done = subprocess.run(
            [DARKCAT, *map(str, arguments)],
            cwd=self.path / cwd,
            env=os.environ | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=1200,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done
