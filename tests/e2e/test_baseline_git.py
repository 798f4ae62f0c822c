"""The git store with remotes: a folder, a real Gitea over HTTP, and a real sshd."""

import base64
import contextlib
import os
import shutil
import signal

import pytest
from baselines import Project, check_round_trip, instances_in, put_at_once
from harness import PROFDUEL, free_port, profduel, run, started
from servers import gitea, scripted, sshd


def start_project(path, url, env=None):
    project = Project(path, env)
    project.configure()
    project.commit("Start")
    project.git("remote", "add", "origin", url)
    project.git("push", "-q", "origin", "main", env=env)
    return project


@pytest.fixture
def origin(tmp_path):
    run("git", "init", "-q", "--bare", "-b", "main", tmp_path / "origin.git")
    return tmp_path / "origin.git"


@pytest.fixture
def project(tmp_path, origin):
    return start_project(tmp_path / "shop", origin)


@pytest.fixture(scope="module")
def forge():
    with gitea.serve() as server:
        yield server


def test_twenty_puts_from_several_clones_lose_nothing(project, origin, tmp_path):
    names = put_at_once([Project.clone(origin, tmp_path / f"clone{n}") for n in range(3)])
    assert instances_in(project.get()) == names
    assert project.git("for-each-ref", "refs/profduel") == ""


def test_prune_deletes_the_remotes_ref_and_knows_its_tags(project, origin, tmp_path):
    project.put(days_old=40)
    project.git("tag", "v1")
    release = project.git("rev-parse", "HEAD")
    project.commit()
    project.put(days_old=40)
    project.git("push", "-q", "origin", "main", "v1")
    Project.clone(f"file://{origin}", tmp_path / "job", "--depth=1").baseline("prune")
    assert project.git("ls-remote", "origin", "refs/profduel/*").split()[1:] == [
        f"refs/profduel/shop/{release}"
    ]


def test_a_host_without_a_clone_puts_by_url(project, origin, tmp_path):
    where = "--store", f"git+file://{origin}", "--service", "shop"
    commit = project.git("rev-parse", "HEAD")
    profduel("baseline", "put", project.profile(), *where, "--commit", commit, cwd=tmp_path)
    assert instances_in(project.get()) == ["web"]


def test_a_hooks_refusal_is_passed_on(project, origin):
    hook = origin / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\necho only branches here >&2; exit 1\n")
    hook.chmod(0o755)
    refusal = project.put(code=2).stderr
    assert "only branches here" in refusal and "did not reach 'origin'" in refusal


def test_an_unreachable_remote_is_never_taken_for_an_empty_one(project, origin):
    project.commit()
    project.put()
    shutil.rmtree(origin)
    assert "only this clone's own" in project.get()["warnings"][0]
    assert "cannot read the store" in project.fail_to_get("--commit", "HEAD~")
    assert "cannot read the store" in project.baseline("prune", code=2).stderr
    project.configure_access("git", remote="none")
    assert project.get()["warnings"] == []


def test_a_password_in_the_remotes_url_is_not_shown(project):
    url = f"http://ci:url-password@127.0.0.1:{free_port()}/shop.git"
    project.git("remote", "set-url", "origin", url)
    failure = project.fail_to_get()
    assert "cannot read the store" in failure and "url-password" not in failure


@pytest.mark.parametrize("kept_in", ["variable", "header"])
def test_a_token_does_not_follow_a_redirect(project, kept_in):
    challenge = scripted.Reply(401, headers={"WWW-Authenticate": "Basic"})
    with scripted.serve(lambda request: challenge) as elsewhere:

        def redirect(request):
            return scripted.Reply(302, headers={"Location": elsewhere.url + request.target})

        with scripted.serve(redirect) as named:
            project.git("remote", "set-url", "origin", f"{named.url}/shop.git")
            if kept_in == "header":
                project.git("config", f"http.{named.url}/.extraheader", "Authorization: basic eDp5")
            else:
                project.env["PROFDUEL_STORE_TOKEN"] = "store-token"
            project.fail_to_get()
    assert named.requests
    assert not any(request.headers["Authorization"] for request in elsewhere.requests)


def test_a_shallow_partial_checkout_finds_an_ancestors_baseline_on_gitea(forge, tmp_path):
    remote = forge.create_repository(private=True)
    project = start_project(tmp_path / "shop", remote.push_url)
    deployed = project.git("rev-parse", "HEAD")
    project.put(name="web-1")
    for _ in range(3):
        project.commit()
    project.git("push", "-q", "origin", "main")

    # As actions/checkout leaves it.
    basic = base64.b64encode(f"x-access-token:{forge.token}".encode()).decode()
    header = f"http.{forge.url}/.extraheader=AUTHORIZATION: basic {basic}"
    options = "--depth=1", "--filter=blob:none", "--sparse", "-c", header
    job = Project.clone(remote.url, tmp_path / "job", *options)
    job.put("--commit", deployed, name="web-2")
    fetched = job.get()
    assert (fetched["commit"], fetched["behind"]) == (deployed, 3)
    assert instances_in(fetched) == instances_in(project.get()) == ["web-1", "web-2"]


def test_gitea_rejects_a_push_without_rights(forge, tmp_path):
    remote = forge.create_repository()
    start_project(tmp_path / "shop", remote.push_url)
    job = Project.clone(remote.url, tmp_path / "job", "--depth=1")
    stranger = forge.create_user("stranger")
    for env in {}, {"PROFDUEL_STORE_TOKEN": stranger}:
        refusal = job.put(env=env, code=2).stderr
        assert "must allow pushing" in refusal and stranger not in refusal
    assert job.git("ls-remote", "origin", "refs/profduel/*") == ""
    job.put(env={"PROFDUEL_STORE_TOKEN": forge.token})
    assert "refs/profduel/shop/" in job.git("ls-remote", "origin")


def test_works_over_ssh(origin, tmp_path):
    with sshd.serve() as server:
        project = start_project(tmp_path / "shop", f"{server.url}{origin}", server.env)
        project.configure(f"git+{server.url}{origin}")
        check_round_trip(project)
        assert "Permission denied" in project.fail_to_get(env=server.wrong_key_env)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_ends_prune_before_the_next_delete(tmp_path, stop):
    project = Project(tmp_path / "alone")
    project.configure()
    for _ in range(2):
        project.commit()
        project.put(days_old=40)
    # The program catches signals before it opens its config, and waits there.
    config = tmp_path / "config"
    os.mkfifo(config)
    with started(PROFDUEL, "baseline", "prune", "--config", config, cwd=project.path) as pruning:
        with contextlib.suppress(BrokenPipeError), config.open("w") as waiting:
            pruning.send_signal(stop)
            waiting.write("service: shop\nbaseline: git\n")
        assert pruning.wait(60) != 0
    assert len(project.listed()) == 2
