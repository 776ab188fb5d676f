"""Pull request 7 of octo/shop, as GitHub's REST documentation describes it."""

from tests.support.host_server import TOKEN, HostServer, Refusal


class GitHubServer(HostServer):
    name = "github"
    page_size = 30
    max_chars = 65_536

    def __init__(self, prefix=""):
        super().__init__()
        self.prefix = prefix
        self.login = "github-actions[bot]"
        self.viewer = None
        """What GraphQL calls the account, where that differs. False for a server that does not say."""

    @property
    def environment(self):
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": "octo/shop",
            "GITHUB_TOKEN": TOKEN,
        }

    def routes(self):
        repository = f"{self.prefix}/repos/octo/shop"
        return [
            ("GET", f"{self.prefix}/user", self._user),
            ("POST", f"{self.prefix.removesuffix('/v3')}/graphql", self._graphql),
            ("GET", f"{repository}/pulls/7", self._pull),
            ("GET", f"{repository}/issues/7/comments", lambda request: self._list(request, inline=False)),
            ("POST", f"{repository}/issues/7/comments", self._comment),
            ("PATCH", rf"{repository}/issues/comments/(\d+)", self._edit),
            ("GET", f"{repository}/pulls/7/comments", lambda request: self._list(request, inline=True)),
            ("POST", f"{repository}/pulls/7/comments", self._review_comment),
            ("POST", f"{repository}/pulls/7/reviews", self._review),
        ]

    def authorise(self, request):
        if not request.headers["User-Agent"]:
            raise Refusal(403, "Please make sure your request has a User-Agent header")
        if request.headers["X-GitHub-Api-Version"] not in (None, "2022-11-28"):
            raise Refusal(400, "Unsupported API version")
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            raise Refusal(401, "Bad credentials")
        if request.method != "GET" and not request.path.endswith("/graphql") and not self.can_write:
            raise Refusal(403, "Resource not accessible by integration", {"x-ratelimit-remaining": "990"})
        if "diff" in request.headers["Accept"] or request.path.endswith("/files"):
            raise Refusal(406, "Sorry, the diff exceeded the maximum number of lines (20000)")

    def _user(self, _):
        if self.login.endswith("[bot]"):
            raise Refusal(403, "Resource not accessible by integration")
        return 200, {"login": self.login, "type": "User"}, {}

    def _graphql(self, request):
        if self.viewer is False or "viewer" not in request.content["query"]:
            return 200, {"data": None, "errors": [{"type": "FORBIDDEN"}]}, {}
        return 200, {"data": {"viewer": {"login": self.viewer or self.login}}}, {}

    def _pull(self, _):
        return 200, {"number": 7, "head": {"sha": self.head}, "base": {"sha": self.base}}, {}

    def _list(self, request, inline):
        return self.page(request, [_shown(comment) for comment in self.comments if bool(comment["place"]) == inline])

    def _body(self, content):
        if not content.get("body") or len(content["body"]) > self.max_chars:
            raise Refusal(422, "Validation Failed: body is blank or too long (maximum is 65536 characters)")
        return content["body"]

    def _comment(self, request):
        return 201, _shown(self.add(self.login, self._body(request.content))), {}

    def _edit(self, request, identifier):
        comment = self.own_general(identifier)
        comment["body"] = self._body(request.content).strip()
        return 200, _shown(comment), {}

    def _place(self, content, commit):
        if commit != self.head:
            raise Refusal(422, "Validation Failed: commit_id is not part of the pull request")
        column = {"LEFT": 2, "RIGHT": 3}[content["side"]]
        for line in self.lines:
            if isinstance(content["line"], int) and (line[1], line[column]) == (content["path"], content["line"]):
                return line
        raise Refusal(422, "Pull request review thread line must be part of the diff")

    def _review_comment(self, request):
        content = request.content
        return 201, _shown(self.add(self.login, self._body(content), self._place(content, content["commit_id"]))), {}

    def _review(self, request):
        review = request.content
        if review.get("event") != "COMMENT":
            raise Refusal(422, "A review with no event stays pending, and a workflow may not approve")
        self._body(review)
        checked = [(self._body(each), self._place(each, review["commit_id"])) for each in review["comments"]]
        for body, place in checked:
            self.add(self.login, body, place)
        return 200, {"id": next(self._ids), "state": "COMMENTED"}, {}


def _shown(comment):
    """A deleted account is null."""
    shown = {"id": comment["id"], "body": comment["body"], "user": comment["author"] and {"login": comment["author"]}}
    return shown | ({"in_reply_to_id": comment["reply_to"]} if comment["reply_to"] else {})
