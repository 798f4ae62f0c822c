"""The templates under the programs that run them without a forge, and the tarball they install."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import PROFDUEL, SOURCE, Repository, cannot_run, profduel, require, run
from pull_request import QUICK_CHECK
from servers import mock_forge
from shop import Shop

TEMPLATES = SOURCE / "ci-templates"
# gitlab-ci-local needs a newer Node than Debian's.
TOOLS_PATH = f"{mock_forge.TOOLS / 'bin'}:{os.environ['PATH']}"
GITLAB_CI_LOCAL = shutil.which("gitlab-ci-local", path=TOOLS_PATH) or "gitlab-ci-local"


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    require("patchelf")
    path = tmp_path_factory.mktemp("tarball") / "profduel.tar.gz"
    printed = run(SOURCE / "scripts/tarball", path, env={"PROFDUEL_BINARY": PROFDUEL}).stdout
    return path, printed.split()[0]


def test_the_tarball_brings_all_but_the_c_library(tarball, tmp_path):
    run("tar", "-xzf", tarball[0], "-C", tmp_path, "--strip-components=1")
    program = tmp_path / "bin/profduel"
    loaded = [line.split() for line in run("ldd", program).stdout.splitlines() if "=>" in line]
    foreign = {name for name, _, path, *_ in loaded if not path.startswith(str(tmp_path))}
    assert "libc.so.6" in foreign and foreign <= {"libc.so.6", "libm.so.6", "libresolv.so.2"}
    assert run(program, "--version").stdout == profduel("--version").stdout
    assert (tmp_path / "share/profduel/ci-templates/github/action/action.yml").exists()
    for shim in PROFDUEL.parent.glob("*.so"):
        assert (tmp_path / "lib/profduel" / shim.name).exists()


def test_actionlint_finds_nothing(tmp_path):
    require("actionlint")
    repository = Repository(tmp_path)
    for forge in "github", "gitea":
        profduel("init", "--forge", forge, cwd=repository.path)
    shutil.copytree(TEMPLATES / "github", tmp_path / ".github", dirs_exist_ok=True)
    run("actionlint", *tmp_path.glob(".git*/workflows/*.yml"), cwd=tmp_path)


def test_the_workflows_under_act(tarball):
    require("act", "gitea", "ip", "curl")
    as_myself = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    if run("unshare", "--net", *as_myself, "true", code=None).returncode != 0:
        cannot_run("this machine allows no network namespace")
    with_loopback = 'ip link set lo up && exec setpriv --ambient-caps=-all "$@"'
    run(
        *("unshare", "--net", *as_myself, "sh", "-c", with_loopback, "sh"),
        *(sys.executable, "-m", "pytest", "-q", "--tb=short"),
        Path(__file__).with_name("offline_workflows.py"),
        env={"TARBALL": tarball[0], "TARBALL_SHA256": tarball[1]},
        timeout=600,
    )


class Pipeline:
    """The shop after `init`, with a merge request on a mock of GitLab."""

    def __init__(self, gitlab, folder, *flags):
        require(GITLAB_CI_LOCAL, "rsync")
        self.gitlab, self.folder = gitlab, folder
        self.shop = Shop(folder / "shop", f"{QUICK_CHECK}\nbaseline: {folder}/baselines")
        self.shop.git("remote", "add", "origin", f"{gitlab.url}/acme/shop.git")
        self.shop.git("update-ref", "refs/remotes/origin/main", "main")
        profduel("init", "--forge", "gitlab", *flags, cwd=self.shop.path)

    def run(self, path=TOOLS_PATH, variables=None):
        """Returns the log. The exit code is 0 even for a job that `exit_codes` does not excuse."""
        self.gitlab.diff_refs |= {"base_sha": self.shop.base, "head_sha": self.shop.commit()}
        variables = variables or self.gitlab.environment()
        return run(
            *(GITLAB_CI_LOCAL, "--force-shell-executor", "--shell-isolation"),
            *("--ignore-predefined-vars", ",".join(variables)),
            *(word for pair in variables.items() for word in ("--variable", "{}={}".format(*pair))),
            cwd=self.shop.path,
            env={"PATH": path, "HOME": self.folder},
            code=None,
        ).stdout


@pytest.fixture
def gitlab():
    with mock_forge.serve(mock_forge.GitLab()) as forge:
        yield forge


def test_the_gitlab_job_installs_the_tarball_and_reports(gitlab, tarball, tmp_path):
    pipeline = Pipeline(gitlab, tmp_path, "--url", tarball[0], "--sha256", tarball[1])
    pipeline.shop.apply("query-in-loop")
    assert " FAIL " in pipeline.run()
    assert "run_report" in gitlab.comments[0]["body"].splitlines()[0]
    assert gitlab.line_comments[0]["position"]["new_path"] == "src/report.c"
    (report,) = pipeline.shop.path.glob(".gitlab-ci-local/artifacts/**/codequality.json")
    assert json.loads(report.read_text())[0]["location"]["path"] == "src/report.c"


def test_the_gitlab_component_only_warns_of_an_inconclusive_run(gitlab, tmp_path):
    pipeline = Pipeline(gitlab, tmp_path)
    shutil.copytree(TEMPLATES / "gitlab", pipeline.shop.path, dirs_exist_ok=True)
    component = "$CI_SERVER_FQDN/$CI_PROJECT_PATH/profduel@$CI_COMMIT_SHA"
    pipeline.shop.write(".gitlab-ci.yml", f"include:\n  - component: {component}\n")
    inconclusive = tmp_path / "profduel"
    inconclusive.write_text("#!/bin/sh\nexit 3\n")
    inconclusive.chmod(0o755)
    assert " WARN " in pipeline.run(path=f"{tmp_path}:{TOOLS_PATH}")


def test_in_a_branch_pipeline_the_gitlab_job_finds_its_merge_request(gitlab, tmp_path):
    pipeline = Pipeline(gitlab, tmp_path)
    pipeline.shop.write(
        ".gitlab-ci.yml",
        "include: [{local: .gitlab/profduel.yml, inputs: {pipeline: branch, stage: .post}}]\n"
        "stages: [verify]\nunit: {stage: verify, script: ['true']}\n",
    )
    fetch_from = f"url.{pipeline.shop.path}.insteadOf"
    echo = tmp_path / "profduel"
    echo.write_text('#!/bin/sh\necho "got $CI_MERGE_REQUEST_IID $CI_MERGE_REQUEST_DIFF_BASE_SHA"\n')
    echo.chmod(0o755)
    branch = {
        "CI_PIPELINE_SOURCE": "push",
        "CI_COMMIT_BRANCH": "change",
        "CI_DEFAULT_BRANCH": "main",
        "CI_PROJECT_PATH": "acme/shop",
        "CI_OPEN_MERGE_REQUESTS": "acme/shop!12,acme/shop!13",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": fetch_from,
        "GIT_CONFIG_VALUE_0": f"{gitlab.url}/acme/shop.git",
    }
    assert f"got 12 {pipeline.shop.base}" in pipeline.run(f"{tmp_path}:{TOOLS_PATH}", branch)
