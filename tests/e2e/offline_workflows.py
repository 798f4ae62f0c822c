"""
The workflows under `act`, on a real Gitea. `act` reaches out to learn its own address, so
test_ci_templates.py runs this file in a network namespace that has only loopback.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import FIXTURES, PROFDUEL, SOURCE, profduel, run
from servers import gitea
from shop import Shop

STAND_INS = ("cache", "upload-artifact", "download-artifact")


class Project:
    """The shop after `init`, with a regression in a pull request."""

    def __init__(self, server, folder):
        self.folder, self.store = folder, folder / "store"
        self.shop = Shop(folder / "shop", "budget: 3s")
        self.workflows = self.shop.path / ".github" / "workflows"
        profduel("init", "--forge", "github", cwd=self.shop.path)
        self.head = self.shop.apply("query-in-loop")
        self.remote = server.create_repository()
        self.shop.git("remote", "add", "origin", self.remote.url)
        self.shop.git("push", self.remote.push_url, "main", "change")
        self.number = self.remote.open_pull_request("change")
        head, base = {"sha": self.head, "ref": "change"}, {"sha": self.shop.base, "ref": "main"}
        self.pull_request = {"pull_request": {"number": self.number, "head": head, "base": base}}

    def act(self, workflow, event, *flags, code, token=None, env=None):
        (name,) = event
        (self.folder / "event.json").write_text(json.dumps(event))
        variables = {
            "GITHUB_API_URL": self.remote.server.api_url,
            "GITHUB_REPOSITORY": self.remote.full_name,
            "STAND_IN_STORE": self.store,
        }
        done = run(
            *("act", name, "-W", workflow, "-e", self.folder / "event.json", *flags),
            *("-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
            *("--no-cache-server", "--action-offline-mode"),
            *("-s", f"GITHUB_TOKEN={token or self.remote.server.token}"),
            *(f"--env={key}={value}" for key, value in variables.items()),
            *(f"--local-repository=actions/{n}@v4={FIXTURES / 'actions' / n}" for n in STAND_INS),
            cwd=self.shop.path,
            env={"HOME": self.folder, "ACT_DISABLE_VERSION_CHECK": 1} | (env or {}),
            input="",
            code=code,
        )
        return done.stdout

    def comments(self):
        return [each["body"] for each in self.remote.api(f"/issues/{self.number}/comments")]


@pytest.fixture(scope="module")
def server():
    with gitea.serve() as running:
        yield running


@pytest.fixture
def project(server, tmp_path):
    return Project(server, tmp_path)


def test_a_fork_is_measured_by_one_workflow_and_published_by_the_other(project):
    tarball, checksum = Path(os.environ["TARBALL"]), os.environ["TARBALL_SHA256"]
    source = ("--var", f"PROFDUEL_URL={tarball.as_uri()}", "--var", f"PROFDUEL_SHA256={checksum}")
    reader = project.remote.server.create_token("read:repository,read:issue,read:user")
    measuring = project.workflows / "profduel.yml"

    wrong = ("--var", f"PROFDUEL_SHA256={'0' * 64}")
    log = project.act(measuring, project.pull_request, *source, *wrong, code=1)
    assert "does not have the checksum" in log and not project.store.exists()

    log = project.act(measuring, project.pull_request, *source, token=reader, code=1)
    assert "verdict=regression" in log and "403" in log and project.comments() == []
    assert (project.store / "artifacts/profduel/report.html").exists()
    kept = sorted(path.name.split("-")[1] for path in (project.store / "cache").iterdir())
    assert kept == ["base", "program"]

    first = {
        **{"id": 1, "event": "pull_request", "conclusion": "failure", "head_sha": project.head},
        "head_repository": {"full_name": project.remote.full_name},
        "actor": {"login": "dependabot[bot]"},
    }
    project.act(project.workflows / "profduel-forks.yml", {"workflow_run": first}, *source, code=0)
    (comment,) = project.comments()
    assert "run_report" in comment.splitlines()[0]


def test_shards_end_in_one_comment_with_the_profduel_on_path(project):
    sharded = shutil.copy(
        SOURCE / "ci-templates/github/workflows/profduel-sharded.yml", project.workflows
    )
    two = ("--matrix", "shard:1", "--matrix", "shard:2")
    path = {"PATH": f"{PROFDUEL.parent}:{os.environ['PATH']}"}
    project.act(sharded, project.pull_request, *two, env=path, code=1)
    (comment,) = project.comments()
    assert "run_report" in comment.splitlines()[0]
    assert "profduel-shard-1" in comment and "profduel-shard-2" in comment
    assert project.remote.api(f"/commits/{project.head}/status")["state"] == "failure"
