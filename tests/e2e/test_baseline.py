"""`profduel baseline` with the stores that need no server."""

import os
import resource
import shutil
import signal
from pathlib import Path

import pytest
from baselines import Project, check_round_trip, instances_in, origin_of, put_at_once
from harness import AS_NOBODY, FIXTURES, cannot_run, profduel, profduel_json, run

FROZEN_COMMIT = "0123456789abcdef0123456789abcdef01234567"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "shop")
    project.configure()
    project.commit("Start")
    return project


@pytest.fixture
def folder(project, tmp_path):
    """The project's store, in place of git."""
    project.configure("../store")
    return tmp_path / "store"


@pytest.mark.parametrize("store", ["git", "../store"])
def test_puts_lists_gets_and_prunes(project, store):
    project.configure(store)
    check_round_trip(project)


@pytest.mark.parametrize("store", ["git", "../store"])
def test_twenty_puts_at_once_lose_nothing(project, store):
    project.configure(store)
    names = put_at_once([project])
    assert instances_in(project.get()) == names


def test_git_store_is_one_valid_ref_and_touches_nothing_else(project):
    head = project.git("rev-parse", "HEAD")
    project.put()
    refs = project.git("for-each-ref", "--format=%(refname)").split()
    assert refs == ["refs/heads/main", f"refs/profduel/shop/{head}"]
    assert project.git("status", "--short") == ""
    project.git("fsck", "--strict")


def test_works_in_a_sha256_repository(tmp_path):
    run("git", "init", "-q", "--object-format=sha256", tmp_path / "shop")
    check_round_trip(Project(tmp_path / "shop"))


def test_stores_any_format_as_pprof_with_its_origin(project, tmp_path):
    (tmp_path / "a.folded").write_text("main;work 30\nmain;idle 10\n")
    flags = "--instance", "10.0.0.1:6060", "--build-id", "abc", "--requests", "1200"
    project.baseline("put", tmp_path / "a.folded", *flags)
    (path,) = project.get()["files"]
    assert origin_of(path) == {
        "service": "shop",
        "commit": project.git("rev-parse", "HEAD"),
        "build_id": "abc",
        "instance": "10.0.0.1:6060",
        "source": "production",
        "requests": "1200",
    }
    assert profduel_json("top", path)["total"] == 40


def test_the_fetched_folder_is_a_side_for_compare(project, tmp_path):
    project.baseline("put", project.profile("a"), project.profile("b"), project.profile("c"))
    project.baseline("put", project.profile("heap", kind=("inuse_space", "bytes")))
    project.get()
    side = tmp_path / "fetched"
    assert profduel_json("compare", side, side, code=(0, 3))["findings"] == []


def test_each_type_has_its_own_nearest_baseline(project):
    project.baseline("put", project.profile("heap", kind=("inuse_space", "bytes")))
    project.commit()
    project.put()
    assert (project.get("--type", "cpu")["behind"], project.get("--type", "heap")["behind"]) == (
        0,
        1,
    )
    assert "no waiting profiles" in project.fail_to_get("--type", "waiting")


def test_takes_the_latest_deploy_and_not_the_one_that_a_merge_brings_near(project):
    project.put(name="first")
    project.git("branch", "topic")
    deployed = project.commit("Deployed")
    project.put(name="second")
    for _ in range(3):
        project.commit()
    project.git("checkout", "-q", "topic")
    project.commit("Topic")
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--no-edit", "topic")
    fetched = project.get()
    assert (fetched["commit"], fetched["behind"]) == (deployed, 5)
    assert "5 commits behind" in project.baseline("get", "--out", "../out").stdout
    assert "has no profiles" in project.fail_to_get("--exact")


def test_never_takes_a_descendant_or_another_service(project):
    project.put("--service", "other")
    project.commit()
    project.put()
    assert "or its ancestors" in project.fail_to_get("--commit", "HEAD~")


def test_a_named_ref_wins_over_a_nearer_ancestor(project):
    project.put(name="released")
    project.git("tag", "-am", "Release", "production")
    project.commit()
    project.put(name="staged")
    project.configure(baseline_ref="production")
    assert instances_in(project.get()) == ["released"]
    project.configure(baseline_ref="absent")
    assert "baseline_ref 'absent'" in project.fail_to_get()


def test_warns_of_an_old_baseline_and_of_profiles_left_out(project):
    project.put(name="newest", days_old=20)
    project.put(name="older", days_old=21)
    project.configure(baseline_most_profiles=1)
    fetched = project.get()
    assert instances_in(fetched) == ["newest"]
    assert "newest 1 of 2" in fetched["warnings"][0] and "20 days old" in fetched["warnings"][1]


def test_a_second_get_replaces_the_first(project, tmp_path):
    project.baseline("put", project.profile("a"), project.profile("b"))
    project.get()
    project.commit()
    project.put()
    (tmp_path / "fetched" / "notes.txt").write_text("mine")
    assert "holds other files" in project.get()["warnings"][0]
    assert sorted(os.listdir(tmp_path / "fetched")) == ["notes.txt", "production-0001-cpu.pb.gz"]


def test_prune_keeps_releases_and_recent_profiles(project):
    release = project.commit("Release")
    project.git("tag", "-am", "Release", "v1")
    project.put(days_old=400)
    nightly = project.commit("Nightly")
    project.git("tag", "nightly")
    project.put(name="old", days_old=9)
    project.put(name="recent", days_old=2)
    assert project.json("prune", "--keep-days", "7")["deleted"] == []

    prune = "prune", "--keep-days", "7", "--keep-tags", "v*"
    assert "Would delete 1 of 2" in project.baseline(*prune, "--dry-run").stdout
    assert project.listed()[nightly]["profiles"] == 2
    project.baseline(*prune)
    assert project.listed()[nightly]["instances"] == ["recent"] and release in project.listed()
    assert "without any baseline" in project.baseline(*prune[:2], "0", "--tagged-too").stderr
    assert project.git("for-each-ref", "refs/profduel") == ""


def test_list_shows_commit_age_instances_and_size(project, folder):
    project.put(name="web-1", days_old=3)
    project.put(name="web-1", days_old=4)
    size = sum(path.stat().st_size for path in folder.glob("shop/*/*"))
    heading, row = project.baseline("list").stdout.splitlines()
    assert heading.split() == ["COMMIT", "AGE", "INSTANCES", "PROFILES", "SIZE", "TYPES"]
    commit = project.git("rev-parse", "--short=12", "HEAD")
    assert row.split() == [commit, "3", "days", "1", "2", str(size), "B", "cpu"]


@pytest.mark.parametrize("content", [b"", b"\x1f\x8b\x08 cut", b"main;idle 0\n"])
def test_one_bad_file_stores_nothing(project, tmp_path, content):
    (tmp_path / "bad").write_bytes(content)
    done = project.baseline("put", project.profile(), tmp_path / "bad", code=2)
    assert "nothing was stored" in done.stderr and "bad" in done.stderr
    assert project.listed() == {}


@pytest.mark.parametrize("store", ["git", "../store"])
@pytest.mark.parametrize("ending", [signal.SIG_IGN, signal.SIG_DFL], ids=["full disk", "killed"])
def test_a_write_that_stops_half_way_leaves_no_half_baseline(project, tmp_path, store, ending):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, ending)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    project.configure(store)
    large = tmp_path / "large.folded"
    large.write_text("".join(f"main;f{os.urandom(8).hex()} 1\n" for _ in range(2000)))
    files = project.profile(), large
    project.baseline("put", *files, preexec_fn=limit_file_size, code=(2, -signal.SIGXFSZ))
    assert project.listed() == {}
    project.baseline("put", *files)
    assert instances_in(project.get()) == ["large", "web"]


def test_a_damaged_profile_is_left_out_with_a_warning(project, folder):
    project.baseline("put", project.profile("good"), project.profile("torn"))
    (torn,) = folder.glob("shop/*/*_torn_*")
    torn.write_bytes(torn.read_bytes()[:-9])
    fetched = project.get()
    assert instances_in(fetched) == ["good"] and "damaged" in fetched["warnings"][0]


@pytest.mark.parametrize("store", ["git", "../store"])
def test_any_service_name_stays_a_name(project, tmp_path, store):
    names = "../team a/shop.lock", "../team_a/shop.lock"
    for name in names:
        project.put("--store", store, "--service", name)
    for name in names:
        (path,) = project.get("--store", store, "--service", name)["files"]
        assert origin_of(path)["service"] == name
    assert not list(tmp_path.glob("team*"))


def test_opens_the_frozen_layout_and_leaves_a_later_one_alone(tmp_path):
    store = shutil.copytree(FIXTURES / "baselines" / "v1", tmp_path / "store")
    Path(store, "shop", FROZEN_COMMIT, "v2_anything.pb.gz").touch()
    where = "--store", store, "--service", "shop", "--commit", FROZEN_COMMIT
    fetched = profduel_json("baseline", "get", *where, "--out", tmp_path / "out", cwd=tmp_path)
    assert instances_in(fetched) == ["web-1", "web-2"]
    assert origin_of(fetched["files"][0])["requests"] == "4800"
    assert "newer profduel" in fetched["warnings"][0]


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["list"], "not in a git repository"),
        (["list", "--store", "gs://bucket"], "pyroscope+https://"),
        (["list", "--store", "s3://"], "s3://BUCKET"),
        (["get", "--store", "store", "--out", "out"], "give the whole id"),
        (["get", "--store", "store"], "--out DIR"),
        (["prune", "--store", "store"], "nothing was deleted"),
    ],
)
def test_mistakes_outside_a_repository_name_the_way_out(tmp_path, arguments, words):
    assert words in profduel("baseline", *arguments, cwd=tmp_path, code=2).stderr


def test_reads_another_owners_repository(open_path):
    if os.geteuid() != 0:
        cannot_run("only root can be two users")
    project = Project(open_path / "shop")
    project.commit()
    project.put()
    project.commit()
    get = "baseline", "get", "--out", open_path / "out"
    done = run(
        *AS_NOBODY, open_path / "bin" / "profduel", *get, cwd=project.path, env={"HOME": "/"}
    )
    assert "1 commit behind" in done.stdout
