"""`canary` and `baseline collect` on real instances of the Go service, and their templates."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import time

import news
import pytest
import yaml
from harness import (
    PROFDUEL,
    SOURCE,
    Repository,
    free_port,
    profduel,
    profduel_json,
    run,
    started,
    wait_until,
)
from servers import parca, pyroscope, scripted

TEMPLATES = SOURCE / "ci-templates"
OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture(scope="module")
def stable_build(tmp_path_factory):
    return news.build("go", tmp_path_factory.mktemp("stable"))


@pytest.fixture(scope="module")
def slow_build(tmp_path_factory):
    folder = news.copy("go", tmp_path_factory.mktemp("slow"))
    news.rank_everything(folder)
    run("sh", "-c", news.config(folder)["build"], cwd=folder)
    return folder


@contextlib.contextmanager
def deployment(stable_build, canary_build, count=3):
    """Stable and canary instances, of which the canaries get a third of the traffic."""
    with contextlib.ExitStack() as stack:
        stable, canary = (
            [stack.enter_context(news.serving(build)) for _ in range(count)]
            for build in (stable_build, canary_build)
        )
        stack.enter_context(news.traffic(*(one.port for one in stable + canary + stable)))
        yield stable, canary


def by_pid(instance):
    return f"{instance.pid},metrics={instance.url}/metrics"


def side_flags(stable, canary, target=lambda instance: instance.url):
    return [f"--stable={target(one)}" for one in stable] + [
        f"--canary={target(one)}" for one in canary
    ]


def regressions(result):
    return [row["function"] for row in result["findings"] if row["kind"] == "regression"]


def stored(store):
    return sorted(path for path in store.rglob("*.pb.gz"))


def test_names_the_function_that_got_slower_on_the_canaries(tmp_path, stable_build):
    news.rank_everything(news.copy("go", tmp_path))
    run("go", "build", "-o", "news", ".", cwd=tmp_path)
    with deployment(stable_build, tmp_path) as sides:
        flags = side_flags(*sides, by_pid)
        result = profduel_json("canary", *flags, "--duration=10s", "--rate=4999", code=1)
    assert result["design"] == "independent"
    assert result["replicates"] == {"baseline": 3, "candidate": 3}
    assert regressions(result)[0] == "main.rankArticles"


def test_unequal_traffic_is_no_regression_and_a_dead_instance_a_warning(tmp_path, stable_build):
    dead = f"127.0.0.1:{free_port()}"
    with deployment(stable_build, stable_build) as sides:
        flags = [*side_flags(*sides), f"--stable=http://me:hunter22@{dead}", "--out", tmp_path]
        done = profduel("canary", *flags, "--duration=4s", "--format=json", code=(0, 3))
    result = json.loads(done.stdout)
    assert result["per"] == "request"
    # A canary uses half the CPU of a stable instance, which is no speed-up for each request.
    assert not [row for row in result["findings"] if row["kind"] == "improvement"]
    assert result["total"]["change"] > -0.25
    assert [text for text in result["warnings"] if "of the baseline's load" in text]
    assert [text for text in result["warnings"] if dead in text and "4 of 4 windows" in text]
    assert "hunter22" not in done.stdout + done.stderr
    again = profduel_json(*shlex.split(result["repeat"])[1:], code=(0, 3))
    assert again["total"] == pytest.approx(result["total"], abs=1e-9)


def test_a_canary_without_traffic_or_counter_never_passes(stable_build):
    with news.serving(stable_build) as busy, news.serving(stable_build) as idle:
        flags = ["canary", "--stable", busy.url, "--canary", idle.url, "--duration=1s"]
        with news.traffic(busy.port):
            assert "served no requests" in profduel(*flags, code=2).stderr
        assert "no metric 'calls'" in profduel(*flags, "--counter=calls", code=2).stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--stable 127.0.0.1:1", "--canary"),
        ("--stable 127.0.0.1:1 --canary 127.0.0.1:1", "both stable and canary"),
        ("--stable 127.0.0.1:1 --canary 127.0.0.1:1,name=new", "both stable and canary"),
        ("--stable 127.0.0.1:1 --canary exec:true", "no canary instances"),
        ("--stable 127.0.0.1:1 --canary commit:v1", "one selector for each side"),
        ("--stable commit:v1 --canary commit:v1", "--at"),
        ("--stable commit:v1 --store . --at noon", "neither a time"),
        ("--stable commit:v1 --store . --at 2999-01-01T00:00:00Z", "'2999-01-01T00:00:00Z' is"),
        ("--stable {a=1} --canary {a=2} --store .", "has no labels"),
    ],
)
def test_canary_refuses_sides_that_make_no_sense(tmp_path, flags, words):
    assert words in profduel("canary", *flags.split(), cwd=tmp_path, code=2).stderr


def test_a_failed_canary_check_leaves_no_earlier_pass(tmp_path):
    earlier = {"schema": 1, "verdict": "pass", "design": "independent", "findings": []}
    (tmp_path / "result.json").write_text(json.dumps(earlier))
    profduel("canary", "--stable=exec:true", "--canary=exec:true", "--out=.", cwd=tmp_path, code=2)
    assert not (tmp_path / "result.json").exists()


def test_collect_stores_by_commit_and_instance_for_canary_to_read(
    tmp_path, stable_build, slow_build
):
    store = ["--store", tmp_path / "store"]
    with deployment(stable_build, slow_build, count=1) as ([old], [new]):
        targets = [f"{by_pid(old)},name=web-1", f"{by_pid(new)},name=web-2,commit={NEW}"]
        dead = f"127.0.0.1:{free_port()}"
        flags = [
            *store,
            "--commit",
            OLD,
            "--window=1s",
            "--windows=6",
            "--rate=4999",
            "--format=json",
        ]
        done = profduel("baseline", "collect", *targets, dead, *flags, cwd=tmp_path)
    summary = json.loads(done.stdout)
    assert (summary["profiles"], summary["missed"], summary["commits"]) == (12, 6, [OLD, NEW])
    assert dead in done.stderr
    for path in stored(tmp_path / "store"):
        assert ("web-1" in path.name) == (OLD in str(path))
    sides = ["--stable", f"commit:{OLD}", "--canary", f"commit:{NEW}"]
    result = profduel_json("canary", *sides, *store, cwd=tmp_path, code=1)
    assert (regressions(result)[0], result["per"]) == ("main.rankArticles", "request")


def test_collect_goes_on_across_a_deploy_until_it_is_stopped(tmp_path, stable_build):
    repository = Repository(tmp_path)
    commits = [repository.commit(), repository.commit()]
    with news.serving(stable_build) as service, news.traffic(service.port):
        repository.write("REVISION", commits[0][:12] + "\n")
        flags = ["--store=store/", "--commit-command=cat REVISION", "--window=1s", "--every=1ms"]
        command = [PROFDUEL, "baseline", "collect", service.pid, *flags]
        with started(*command, cwd=tmp_path, stdout=subprocess.DEVNULL) as collector:
            for commit in commits:
                repository.write("REVISION", commit[:12] + "\n")
                wait_until(lambda c=commit: c in str(stored(tmp_path / "store")), "a window")
            collector.send_signal(signal.SIGTERM)
            assert collector.wait(30) == 0
        assert service.poll() is None


USUAL = {"main;serve;parse": 307, "main;serve;rank": 101, "main;serve;render": 401, "main;log": 199}
SLOWER = USUAL | {"main;serve;rank": 251}


@pytest.mark.parametrize("kind", [pyroscope.Pyroscope, parca.Parca])
def test_sides_by_label_and_by_time_from_a_mock_server(tmp_path, kind):
    database, now = kind(), int(time.time())
    for number in range(3):
        old, new = ({"track": track, "instance": f"{track}-{number}"} for track in ("old", "new"))
        database.deploy(old, USUAL, now - 3600, now)
        database.deploy(new, USUAL, now - 3600, now - 1200)
        database.deploy(new, SLOWER, now - 1200, now)
    with scripted.serve(database) as server:
        flags = ["canary", "--store", f"{kind.__name__.lower()}+{server.url}", "--duration=10m"]

        def regressions_of(*sides, code):
            return regressions(profduel_json(*flags, *sides, cwd=tmp_path, code=code))

        old, new = '{track="old"}', '{track="new"}'
        assert regressions_of("--stable", old, "--canary", new, code=1) == ["rank"]
        assert regressions_of("--stable", new, "--at", now - 1200, code=1) == ["rank"]
        assert regressions_of("--stable", new, "--at=35m", code=0) == []
        nobody = ["--stable", old, "--canary", '{track="none"}']
        assert "no canary side" in profduel(*flags, *nobody, cwd=tmp_path, code=2).stderr


def test_collect_fails_when_no_instance_answers(tmp_path):
    flags = ["--store", tmp_path, "--commit", OLD]
    done = profduel("baseline", "collect", f"127.0.0.1:{free_port()}", *flags, code=2)
    assert "no instance gave a profile" in done.stderr
    assert not stored(tmp_path)


def template(name):
    return next(yaml.safe_load_all((TEMPLATES / name).read_text()))


def cluster_path(folder, program, script):
    """A PATH with profduel, and a stand-in for the program that lists instances."""
    (folder / program).write_text(f"#!/bin/sh\n{script}\n")
    (folder / program).chmod(0o755)
    return f"{folder}:{PROFDUEL.parent}:{os.environ['PATH']}"


def test_the_argo_job_fails_on_a_regression(tmp_path, stable_build, slow_build):
    job = template("canary/argo-rollouts.yml")["spec"]["metrics"][0]["provider"]["job"]["spec"]
    assert job["backoffLimit"] == 0
    with deployment(stable_build, slow_build, count=1) as ([old], [new]):
        script = f'case "$*" in *hash=old*) echo {old.url};; *hash=new*) echo {new.url};; esac'
        env = {"PATH": cluster_path(tmp_path, "kubectl", script), "PORT": 1}
        env |= {"STABLE_HASH": "old", "CANARY_HASH": "new"}
        command = job["template"]["spec"]["containers"][0]["command"]
        report = run(*command, env=env | {"DURATION": "12s"}, cwd=tmp_path, code=1).stdout
    assert report.startswith("Regression") and "main.rankArticles" in report
    assert "6 against 6 replicates" in report and "windows stand in" in report


def test_the_flagger_webhook_fails_when_it_cannot_tell(tmp_path, stable_build):
    command = template("canary/flagger.yml")["spec"]["analysis"]["webhooks"][0]["metadata"]["cmd"]
    with deployment(stable_build, stable_build, count=1) as ([old], [new]):
        command = command.replace("shop-primary-pods.shop:6060", f"localhost:{old.port}")
        command = command.replace("shop-canary-pods.shop:6060", f"localhost:{new.port}")
        words = shlex.split(command.replace("3m", "2s"))[1:]
        assert profduel_json(*words, cwd=tmp_path, code=(1, 3))["verdict"] == "inconclusive"


def test_the_cron_job_and_the_unit_store_profiles(tmp_path, stable_build):
    pod = template("collect/cronjob.yml")["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    unit = (TEMPLATES / "collect/profduel-collect.service").read_text().replace("\\\n", "")
    quickly = ["--window=1s", "--windows=1", "--every=0", "--store", tmp_path / "store"]
    with news.serving(stable_build) as service, news.traffic(service.port):
        cluster_path(tmp_path, "kubectl", f"echo ' {service.url},name=pod-1,commit={OLD} '")
        env = {"PATH": cluster_path(tmp_path, "systemctl", f"echo {service.pid}")}
        command = [word for word in pod["containers"][0]["command"] if "s3://" not in word]
        run(*command, *quickly, env=env, cwd=tmp_path)
        values = {"${STORE}": str(tmp_path), "${COMMIT_COMMAND}": f"echo {NEW}"}
        start = shlex.split(re.search("^ExecStart=(.*)", unit, re.M)[1].replace("%i", "shop"))
        profduel(*(values.get(word, word) for word in start[1:]), *quickly, env=env, cwd=tmp_path)
    assert [OLD in str(path) for path in stored(tmp_path / "store")] == [True, False]
