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
from pull_request import QUICK_CHECK, PullRequest
from servers import gitea
from shop import Shop

STAND_INS = {"cache": 5, "upload-artifact": 6, "download-artifact": 7}


class Project(PullRequest):
    """A new user's: `init` wrote its config and workflows, and two lines were added."""

    def __init__(self, server, folder):
        self.folder, self.store = folder, folder / "store"
        shop = Shop(folder / "shop")
        self.workflows = shop.path / ".github" / "workflows"
        (shop.path / ".profduel.yml").unlink()
        profduel("init", "--no-try", "--forge", "github", cwd=shop.path)
        shop.configure(QUICK_CHECK)
        shop.base = shop.commit("Add profduel")
        shop.git("branch", "--force", "main")
        super().__init__(server, shop)

    def act(self, workflow, event, *flags, code, token=None, env=None):
        name, *_ = event
        (self.folder / "event.json").write_text(json.dumps(event))
        variables = self.variables() | {"STAND_IN_STORE": self.store}
        done = run(
            *("act", name, "-W", workflow, "-e", self.folder / "event.json", *flags),
            *("-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
            *("--no-cache-server", "--action-offline-mode"),
            *("-s", f"GITHUB_TOKEN={token or self.server.token}"),
            *(f"--env={key}={value}" for key, value in variables.items()),
            *(
                f"--local-repository=actions/{name}@v{version}={FIXTURES / 'actions' / name}"
                for name, version in STAND_INS.items()
            ),
            cwd=self.shop.path,
            env={"HOME": self.folder, "ACT_DISABLE_VERSION_CHECK": 1} | (env or {}),
            input="",
            code=code,
        )
        return done.stdout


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
    reader = project.server.create_token("read:repository,read:issue,read:user")
    measuring = project.workflows / "profduel.yml"

    wrong = ("--var", f"PROFDUEL_SHA256={'0' * 64}")
    log = project.act(measuring, project.event(), *source, *wrong, code=1)
    assert "does not have the checksum" in log and not project.store.exists()

    # A fork gets no variables, so its profduel is the one that a push has cached.
    assert "nor in the cache" in project.act(measuring, project.event(), token=reader, code=1)
    project.act(measuring, {"push": {}, "ref": "refs/heads/main"}, *source, code=0)
    log = project.act(measuring, project.event(), token=reader, code=1)
    assert "verdict=regression" in log and "403" in log and project.comments() == []
    assert (project.store / "artifacts/profduel/report.html").exists()
    kept = [path.name.split("-")[1] for path in (project.store / "cache").iterdir()]
    assert "base" in kept and kept.count("program") == 1

    first = {
        **{"id": 1, "event": "pull_request", "conclusion": "failure", "head_sha": project.head},
        "head_repository": {"full_name": project.remote.full_name},
        "actor": {"login": "dependabot[bot]"},
    }
    project.act(project.workflows / "profduel-forks.yml", {"workflow_run": first}, *source, code=0)
    (comment,) = project.comments()
    assert "run_report" in comment["body"].splitlines()[0]


def test_shards_end_in_one_comment_with_the_profduel_on_path(project):
    sharded = shutil.copy(
        SOURCE / "ci-templates/github/workflows/profduel-sharded.yml", project.workflows
    )
    two = ("--matrix", "shard:1", "--matrix", "shard:2")
    path = {"PATH": f"{PROFDUEL.parent}:{os.environ['PATH']}"}
    project.act(sharded, project.event(), *two, env=path, code=1)
    (comment,) = project.comments()
    assert "run_report" in comment["body"].splitlines()[0]
    assert "--from profduel-shards/profduel-shard-1/ profduel-shards/" in comment["body"]
    assert project.status() == ("profduel/shop", "failure")
