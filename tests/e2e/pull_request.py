"""The shop with a regression, in a pull request on a real Gitea."""

# The regression is far above the noise, so a check stops early. The rest is for a busy machine.
QUICK_CHECK = "budget: 8s\nwarmup: 200"


class PullRequest:
    """Commits the regression on the shop's branch `change`, and proposes it for `main`."""

    def __init__(self, server, shop):
        self.server, self.shop = server, shop
        self.head = shop.apply("query-in-loop")
        self.remote = server.create_repository()
        shop.git("remote", "add", "origin", self.remote.url)
        shop.git("push", self.remote.push_url, "main", "change")
        self.number = self.remote.open_pull_request("change")

    def event(self):
        head, base = {"sha": self.head, "ref": "change"}, {"sha": self.shop.base, "ref": "main"}
        return {"pull_request": {"number": self.number, "head": head, "base": base}}

    def variables(self):
        return {"GITHUB_API_URL": self.server.api_url, "GITHUB_REPOSITORY": self.remote.full_name}

    def comments(self):
        return self.remote.api(f"/issues/{self.number}/comments")

    def status(self):
        (latest,) = self.remote.api(f"/commits/{self.head}/status")["statuses"]
        return latest["context"], latest["status"]
