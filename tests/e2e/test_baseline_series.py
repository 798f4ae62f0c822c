"""Pyroscope and Parca as stores, against mocks."""

import base64
import time
from pathlib import Path

import pytest
from baselines import DAY, Project, instances_in
from harness import profduel, profduel_json
from servers import parca, pyroscope, scripted
from servers.series import PERIOD_NS, read_pprof

COUNTS = {"main;work": 30, "main;idle": 12}
UPLOAD_NS = sum(COUNTS.values()) * PERIOD_NS
KINDS = {
    "pyroscope": (pyroscope.Pyroscope, "service_name", "service_git_ref"),
    "parca": (parca.Parca, "job", "commit"),
}


class Production:
    """A project whose store is a mock of that kind."""

    def __init__(self, path, kind):
        make, self.service_label, self.commit_label = KINDS[kind]
        self.kind, self.database, self.project = kind, make(), Project(path)
        self.head = self.project.commit("Start")

    def configure(self, **access):
        self.project.configure_access(f"{self.kind}+{self.server.url}", **access)

    def deploy(self, ref, ended_ago=60, minutes=10, counts=COUNTS, **labels):
        labels = {self.service_label: "shop", self.commit_label: ref} | labels
        end = time.time() - ended_ago
        self.database.deploy(labels, counts, end - minutes * 60, end)


@pytest.fixture(params=KINDS)
def production(request, tmp_path):
    production = Production(tmp_path / "shop", request.param)
    with scripted.serve(production.database) as production.server:
        production.configure()
        yield production


def only(kind):
    return pytest.mark.parametrize("production", [kind], indirect=True)


def fields_of(fetched):
    return [read_pprof(Path(path).read_bytes())[0] for path in fetched["files"]]


def read_stacks(path):
    return profduel("convert", path, "--format=folded").stdout


def total_of(fetched):
    return sum(profduel_json("top", path)["total"] for path in fetched["files"])


def test_each_instance_and_window_is_a_replicate_and_no_upload_counts_twice(production):
    for instance in "web-1", 'web "2"':
        production.deploy(production.head, ended_ago=3 * DAY, instance=instance)
    production.deploy("f" * 40, instance="web-1")
    production.deploy(production.head, **{production.service_label: "other"})
    production.project.commit()
    fetched = production.project.get()
    assert (fetched["commit"], fetched["behind"]) == (production.head, 1)
    assert instances_in(fetched) == ['web "2"'] * 3 + ["web-1"] * 3
    assert total_of(fetched) == 2 * 40 * UPLOAD_NS
    for fields in fields_of(fetched):
        assert fields[9][0] / 1e9 == pytest.approx(time.time() - 3 * DAY, abs=900)
        assert fields[10][0] / 1e9 == pytest.approx(200, abs=20)


def test_takes_only_the_latest_span_of_a_long_deploy(production):
    production.deploy(production.head, ended_ago=DAY / 2, minutes=180)
    production.configure(span="5m", windows=2)
    fetched = production.project.get()
    assert len(fetched["files"]) == 2 and 18 <= total_of(fetched) / UPLOAD_NS <= 20


@only("pyroscope")
def test_goroutines_come_only_when_asked_for(production):
    production.deploy(production.head)
    for flags, kind in ((), "cpu"), (("--type", "goroutine"), "goroutine"):
        files = production.project.get(*flags)["files"]
        assert files and all(name.endswith(f"-{kind}.pb.gz") for name in files)


def test_a_label_may_hold_a_short_id_a_tag_or_a_branch(production):
    project = production.project
    tagged = project.commit("Tagged")
    project.git("tag", "-am", "Release", "v2")
    tip = project.commit("Tip")
    for ref in production.head[:7], "v2", "main", "nonsense":
        production.deploy(ref)
    assert set(project.listed()) == {production.head, tagged, tip}
    warnings = " ".join(project.get()["warnings"])
    assert '"main" names no fixed commit' in warnings and '"nonsense" names no commit' in warnings


def test_label_names_and_the_selector_are_configurable(production):
    for pod, stage in ("a", "prod"), ("b", "prod"), ("c", "test"):
        production.deploy("", pod=pod, stage=stage, **{"app.version": production.head})
    assert "commit_label" in production.project.fail_to_get()
    labels = {"commit_label": "app.version", "instance_label": "pod"}
    production.configure(selector='stage=~"pro.*"', windows=1, **labels)
    assert instances_in(production.project.get()) == ["a", "b"]


def test_an_empty_reply_is_no_baseline(production):
    assert "has no profiles" in production.project.fail_to_get()
    production.deploy(production.head, counts={})
    assert "has no profiles" in production.project.fail_to_get()
    production.database.nothing = pyroscope.BLANK_PROFILE
    assert "has no profiles" in production.project.fail_to_get()


def test_a_web_page_in_place_of_the_api_is_an_error(production):
    production.server.faults.append(scripted.page("Sign in"))
    failure = production.project.fail_to_get()
    assert "cannot read the store" in failure and "a web page" in failure


def test_puts_with_the_labels_that_get_looks_for_and_cannot_prune(production):
    production.project.put(name="web-1")
    assert production.database.pushed == [
        {
            "__name__": "process_cpu",
            production.service_label: "shop",
            production.commit_label: production.head,
            "instance": "web-1",
        }
    ]
    assert "retention" in production.project.baseline("prune", code=2).stderr


@only("pyroscope")
def test_the_invented_period_gives_way_to_the_true_one(production):
    production.deploy(production.head)
    assert fields_of(production.project.get())[0][12] == [PERIOD_NS]
    production.database.types.remove(pyroscope.COUNTS)
    assert fields_of(production.project.get())[0][12] == []
    production.configure(sample_rate=50)
    assert fields_of(production.project.get())[0][12] == [20_000_000]


@only("pyroscope")
def test_adjacent_windows_are_a_millisecond_apart(production):
    production.deploy(production.head)
    production.project.get()
    ranges = sorted(merge[2:] for merge in production.database.merges if merge[0] == pyroscope.CPU)
    assert [start for start, _ in ranges[1:]] == [end + 1 for _, end in ranges[:-1]] != []


@only("pyroscope")
def test_a_truncated_profile_is_reported(production):
    production.deploy(production.head, counts={"main;work": 3, "main;other": 1})
    (warning,) = production.project.get()["warnings"]
    assert "25% of one is under 'other'" in warning


@only("pyroscope")
def test_sends_the_tenant_and_the_credentials(production):
    production.database.tenant = "payments"
    production.deploy(production.head)
    refusal = production.project.fail_to_get()
    assert "no org id" in refusal and "'tenant'" in refusal
    production.configure(tenant="payments", user="123", password_env="CLOUD")
    production.project.get(env={"CLOUD": "cloud-token"})
    expected = "Basic " + base64.b64encode(b"123:cloud-token").decode()
    assert production.server.requests[-1].headers["Authorization"] == expected


@only("pyroscope")
def test_uploads_follow_the_servers_rules(production):
    project = production.project
    project.baseline("put", project.profile(kind=("alloc_space", "bytes")))
    assert production.database.pushed[0].items() >= {("__name__", "memory"), ("__delta__", "false")}
    assert "1 hour old" in project.put(days_old=1, code=2).stderr


@only("parca")
def test_a_profile_too_large_for_the_gateway_comes_over_grpc_web(production):
    production.deploy(production.head)
    production.database.replies_are_too_large = True
    production.configure(windows=1)
    assert total_of(production.project.get()) == 40 * UPLOAD_NS


@only("parca")
def test_a_neighbours_type_does_not_hide_the_services_own(production):
    production.database.neighbours_types = ["process_cpu:cpu:nanoseconds:cpu:nanoseconds:delta"]
    production.deploy(production.head)
    assert total_of(production.project.get()) == 40 * UPLOAD_NS


@only("parca")
@pytest.mark.parametrize("restarts", [0, 1])
def test_lifetime_counters_become_differences(production, restarts):
    counters = ["memory:alloc_space:bytes:space:bytes", "mutex:delay:nanoseconds:contentions:count"]
    production.database.counters = counters
    for pod in "a", "b":
        production.deploy(production.head, pod=pod)
    production.database.restarts_ms = [production.database.uploads[25].time_ms - 5000] * restarts
    production.configure(windows=1)
    files = production.project.get()["files"]
    for kind in "alloc", "waiting":
        (path,) = [name for name in files if name.endswith(f"-{kind}.pb.gz")]
        intervals = 2 * (39 - restarts)
        assert profduel_json("top", path)["total"] == intervals * sum(COUNTS.values())
        assert "start" not in read_stacks(path)


def test_history_follows_the_labelled_deploys(production):
    production.configure(sample_rate=100)
    counts, commits = {f"main;work{number}": 300 for number in range(8)}, []
    for deploy in range(6):
        commits.append(production.project.commit())
        slower = {"main;work0": 450} if deploy >= 3 else {}
        production.deploy(commits[-1], ended_ago=(6 - deploy) * 3600, counts=counts | slower)
    (change,) = profduel_json("history", cwd=production.project.path, code=1)["changes"]
    assert (change["function"], change["commit"]) == ("work0", commits[3])
    assert change["change"] == pytest.approx(0.5, abs=0.01)
