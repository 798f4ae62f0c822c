"""The pre-push hook, under a real `git push`."""

import os

import pytest
from harness import PROFDUEL, SOURCE, Repository, profduel, require, run
from pull_request import QUICK_CHECK
from shop import Shop

# Stands in for the program where a test is about what the hook asks, or does with an answer.
RECORDER = '#!/bin/sh\necho "$*" >>"$0.log"\nexit "${ANSWER:-0}"\n'


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


class Clone(Shop):
    def __init__(self, folder):
        super().__init__(folder / "shop", QUICK_CHECK)
        self.recorder = folder / "bin" / "profduel"
        write_script(self.recorder, RECORDER)
        run("git", "init", "--bare", folder / "remote.git")
        self.git("remote", "add", "origin", folder / "remote.git")
        self.git("push", "origin", "main")

    def push(self, *arguments, code=0, **env):
        """Returns the arguments of each check that the push asked for."""
        log = self.recorder.with_suffix(".log")
        log.write_text("")
        env["PATH"] = f"{self.recorder.parent}:{os.environ['PATH']}"
        self.git("push", "origin", *arguments, code=code, env=env)
        return log.read_text().splitlines()


def check_of(candidate, base, budget="10s"):
    flags = f"--config .profduel.yml --budget {budget} --counts-first"
    return f"check --candidate {candidate} --base {base} {flags}"


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path)


def test_stops_the_push_of_a_regression_that_the_working_tree_no_longer_has(clone):
    profduel("hook", "install", cwd=clone.path)
    clone.apply("query-in-loop")
    clone.git("switch", "main")
    path = {"PATH": f"{PROFDUEL.parent}:{os.environ['PATH']}"}
    done = run("git", "push", "origin", "change", cwd=clone.path, env=path, code=1)
    assert "run_report" in done.stdout and "stopped by a regression" in done.stderr
    assert clone.git("ls-remote", "origin", "change") == ""


def test_judges_a_branch_whole_and_the_target_by_what_is_new(clone):
    for _ in range(2):
        profduel("hook", "install", cwd=clone.path / "src")
    first = clone.commit()
    assert clone.push("change") == [check_of(first, clone.base)]
    second = clone.commit()
    assert clone.push("change") == [check_of(second, clone.base)]
    clone.push("--no-verify", f"{first}:main")
    assert clone.push("change:main") == [check_of(second, first)]


def test_leaves_tags_deletions_and_commits_without_a_config_alone(clone):
    profduel("hook", "install", cwd=clone.path)
    clone.commit()
    clone.git("tag", "v1")
    assert clone.push("v1", "main:refs/heads/copy") == []
    assert clone.push(":copy") == []
    clone.git("rm", ".profduel.yml")
    clone.commit()
    assert clone.push("change") == []


@pytest.mark.parametrize(("answer", "code"), [(1, 1), (2, 1), (3, 0)])
def test_an_error_stops_the_push_and_an_inconclusive_check_does_not(clone, answer, code):
    profduel("hook", "install", "--budget", "1m", cwd=clone.path)
    pushed = clone.commit()
    assert clone.push("change", ANSWER=answer, code=code) == [check_of(pushed, clone.base, "1m")]


def test_keeps_a_hook_in_core_hookspath_with_its_name_and_its_input(clone, tmp_path):
    hook = clone.path / "my hooks" / "pre-push"
    theirs = '#!/usr/bin/env bash\necho "${0##*/} $1 $(cat)" >seen\nexit "${THEIRS:-0}"\n'
    write_script(hook, theirs)
    clone.git("config", "core.hooksPath", "my hooks")
    for _ in range(2):
        profduel("hook", "install", cwd=clone.path / "src")
    pushed = clone.commit()
    assert clone.push("change", THEIRS=1, code=1) == []
    assert clone.push("change") == [check_of(pushed, clone.base)]
    seen = (clone.path / "seen").read_text()
    assert seen.startswith(f"pre-push origin refs/heads/change {pushed} ")
    profduel("hook", "uninstall", cwd=clone.path)
    assert hook.read_text() == theirs and os.listdir(hook.parent) == ["pre-push"]
    assert "not profduel's" in profduel("hook", "uninstall", cwd=clone.path, code=2).stderr


def test_is_not_installed_where_it_would_check_nothing(tmp_path):
    done = profduel("hook", "install", cwd=Repository(tmp_path).path, code=2)
    assert "profduel init" in done.stderr and not (tmp_path / ".git/hooks/pre-push").exists()


def test_runs_under_the_pre_commit_framework(clone, tmp_path):
    require("pre-commit")
    hooks = Repository(tmp_path / "hooks")
    for name in ".pre-commit-hooks.yaml", "ci-templates/hook/pre-push":
        write_script(hooks.path / name, (SOURCE / name).read_text())
    entry = f"{{repo: '{hooks.path}', rev: '{hooks.commit()}', hooks: [{{id: profduel}}]}}"
    clone.write(".pre-commit-config.yaml", f"repos: [{entry}]\n")
    pushed = clone.commit()
    home = {"PRE_COMMIT_HOME": tmp_path / "pre-commit"}
    run("pre-commit", "install", "-t", "pre-push", cwd=clone.path, env=home)
    assert clone.push("change", ANSWER=1, code=1, **home) == [check_of(pushed, clone.base)]


def test_a_budget_that_check_would_refuse_is_not_installed(tmp_path):
    done = profduel("hook", "install", "--budget", "500ms", cwd=tmp_path, code=2)
    assert "at least 1s" in done.stderr
