"""Finding the request and the token, from options and the CI's variables. Nothing is read from the repository."""

import os
import re
from pathlib import Path

from darkcat.errors import DarkcatError
from darkcat.publish.github import GitHub, event_number
from darkcat.publish.gitlab import GitLab
from darkcat.publish.host import Host
from darkcat.publish.http import CannotWrite


def github(url: str | None, repository: str | None, number: int | None) -> Host:
    token = _token("GITHUB_TOKEN", "GH_TOKEN", in_job=bool(_variable("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY")))
    repository = repository or _variable("GITHUB_REPOSITORY")
    if not number and (event := _variable("GITHUB_EVENT_PATH")):
        number = event_number(Path(event))
    if not number and (ref := re.fullmatch(r"refs/pull/(\d+)/\w+", _variable("GITHUB_REF"))):
        number = int(ref[1])
    if not repository or not number:
        raise DarkcatError("No pull request is known. Run this in its workflow, or give --repo OWNER/NAME and --pr N.")
    return GitHub(url or _variable("GITHUB_API_URL") or "https://api.github.com", token, repository, number)


def gitlab(url: str | None, project: str | None, number: int | None) -> Host:
    token = _token("GITLAB_TOKEN", in_job=bool(_variable("GITLAB_CI", "CI_JOB_TOKEN")))
    if token == _variable("CI_JOB_TOKEN"):
        raise CannotWrite("A job token cannot comment. Set GITLAB_TOKEN to an access token with the api scope.")
    # A fork's pipeline runs in the fork, and the merge request belongs to the target project.
    project = project or _variable("CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID")
    if not number and (iid := _variable("CI_MERGE_REQUEST_IID")).isdecimal():
        number = int(iid)
    if not project or not number:
        raise DarkcatError("No merge request is known. Run this in its pipeline, or give --project PATH and --mr N.")
    return GitLab(url or _variable("CI_API_V4_URL") or "https://gitlab.com/api/v4", token, project, number)


def _variable(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def _token(*names: str, in_job: bool) -> str:
    token = _variable(*names)
    if not token:
        raise (CannotWrite if in_job else DarkcatError)(f"Set {names[0]} to a token that may comment on the request.")
    # The HTTP library's own complaint would quote the token.
    if not re.fullmatch("[!-~]+", token):
        raise DarkcatError(f"{' or '.join(names)} holds a space or another character that no token has. Set it again.")
    return token
