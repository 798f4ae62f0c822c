"""`baseline collect` on cgroups, whose containers are played by mount namespaces."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from baselines import origin_of
from cgroups import Cgroups, mount_point, remove
from harness import (
    AS_NOBODY,
    FIXTURES,
    PROFDUEL,
    SOURCE,
    require,
    require_mount_namespace,
    run,
    started,
    wait_until,
)
from recordings import Recording, compile_c, require_sampler
from servers import scripted

pytestmark = pytest.mark.live

OLD, NEW, OTHER = "a" * 40, "b" * 40, "c" * 40
FROZEN = "0123456789abcdef0123456789abcdef01234567"
SPIN = "^main;spin;(heavy|light);leaf"
ONCE = ["--window=1s", "--windows=1", "--rate=999"]
AGAIN = [*ONCE, "--every=1s"]
TEMPLATES = SOURCE / "ci-templates" / "collect"


@pytest.fixture
def cgroups():
    require_sampler("perf")
    with Cgroups() as made:
        yield made


@pytest.fixture(params=["ebpf", "perf"])
def sampler(request):
    require_sampler(request.param)
    return request.param


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_c(
        tmp_path_factory.mktemp("agent") / "server", "-Wl,--build-id=0x0123456789abcdef"
    )


def says(service, commit):
    return {"PROFDUEL_SERVICE": service, "PROFDUEL_COMMIT": commit}


def collect(folder, *arguments, through=(), **options):
    command = [PROFDUEL, "baseline", "collect", "--store", folder / "store", *ONCE, *arguments]
    return run(*through, *command, cwd=folder, **options)


def collecting(folder, *arguments):
    command = [PROFDUEL, "baseline", "collect", "--store", folder / "store", *AGAIN, *arguments]
    return started(*command, cwd=folder, stdout=subprocess.DEVNULL)


def stored(folder):
    """From (service, commit) to its profiles, oldest first."""
    found = {}
    for path in sorted((folder / "store").glob("*/*/*.pb.gz")):
        found.setdefault(path.parts[-3:-1], []).append(Recording(path, ""))
    return found


def wait_for(folder, service, commit):
    return wait_until(lambda: stored(folder).get((service, commit)), f"{service} at {commit}")


def test_each_service_and_commit_gets_its_own_profiles(tmp_path, cgroups, program, sampler):
    cgroups.start("pods/a", program, "spin", 60000, env=says("shop", OLD))
    cgroups.start("pods/a", program, "libc", 60000, env=says("shop", NEW))
    cgroups.start("cart@1.service", program, "vdso", 60000, env={"PROFDUEL_COMMIT": OTHER})
    cgroups.start("nameless", program, "spin", 60000)
    cgroups.start("idle", "sleep", 60, env=says("idle", OLD))
    relative = f"cgroup:/{cgroups.top.relative_to(mount_point())}"
    targets = [relative, f"{cgroups.target}/pods"]
    report = json.loads(collect(tmp_path, *targets, "--sampler", sampler, "--format=json").stdout)

    found = stored(tmp_path)
    assert set(found) == {("shop", OLD), ("shop", NEW), ("cart", OTHER)}
    [old], [new], [cart] = found["shop", OLD], found["shop", NEW], found["cart", OTHER]
    assert old.share(SPIN) > 0.8
    assert new.share("^main;through_libc") > 0.8
    assert old.time("through_libc") == new.time("spin") == 0
    assert cart.share("^main;in_vdso") > 0.8
    origin = origin_of(cart.path)
    assert (origin["sampler"], origin["build_id"]) == (sampler, "0123456789abcdef")
    assert origin["instance"].endswith("-cart@1.service")
    assert sorted(report["services"]["shop"]["commits"]) == [OLD, NEW]
    assert (report["profiles"], report["missed"], report["without_commit"]) == (3, 0, 1)


def test_brief_processes_in_a_container_are_named_from_its_files(
    tmp_path, cgroups, program, sampler
):
    """Outside, another build has the same path and, as each tmpfs counts anew, the same inode."""
    require_mount_namespace()
    other = compile_c(tmp_path / "other", "-Dspin=wrong_spin", "-Dheavy=wrong_heavy")
    (tmp_path / "app").mkdir()
    inside = ["unshare", "--mount", "sh", "-ec"]
    installing = "mount -t tmpfs none app; cp $0 app/server; "
    again = installing + "touch ready; while :; do app/server spin 15; done"
    cgroups.start("jobs", *inside, again, program, cwd=tmp_path, env=says("jobs", OLD))
    wait_until((tmp_path / "ready").exists, "the container")
    outside = [*inside, installing + 'exec "$@"', other]
    collect(tmp_path, cgroups.target, "--sampler", sampler, through=outside)

    [jobs] = stored(tmp_path)["jobs", OLD]
    assert jobs.share(SPIN) > 0.5
    assert jobs.time("wrong") == 0


def test_it_follows_a_deploy_and_a_restart_and_leaves_nothing_when_killed(
    tmp_path, cgroups, program
):
    unit = f"{cgroups.top.name}.service"
    cgroups.start(unit, program, "spin", 60000, env=says("shop", OLD))
    with collecting(tmp_path, f"unit:{cgroups.top.name}") as agent:
        wait_for(tmp_path, "shop", OLD)
        cgroups.start(f"{unit}/later", program, "libc", 60000, env=says("shop", NEW))
        assert wait_for(tmp_path, "shop", NEW)[0].share("through_libc") > 0.5
        remove(cgroups.top / unit)
        cgroups.start(unit, program, "spin", 60000, env=says("shop", OTHER))
        wait_for(tmp_path, "shop", OTHER)
        children = Path(f"/proc/{agent.pid}/task/{agent.pid}/children").read_text().split()
        agent.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(is_running(pid) for pid in children), "its helpers' end")


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


def test_labels_and_build_ids_tell_the_commit(tmp_path, cgroups, program):
    main, sidecar, plain = "1" * 64, "2" * 64, "3" * 64
    labels = {"app": "shop", "app.kubernetes.io/version": OLD}
    statuses = [
        {"name": "proxy", "containerID": f"containerd://{sidecar}"},
        {"name": "web", "containerID": f"containerd://{main}"},
    ]
    pod = {
        "metadata": {"name": "shop-5d9f", "labels": labels},
        "spec": {"containers": [{"name": "web"}, {"name": "proxy"}]},
        "status": {"containerStatuses": statuses},
    }
    (tmp_path / "pods.json").write_text(json.dumps({"items": [pod]}))
    (tmp_path / "builds").write_text(f"# From CI\r\n0123456789ABCDEF {NEW} cart\r\n")
    unlisted = compile_c(tmp_path / "unlisted")
    cgroups.start(f"pod.slice/cri-containerd-{main}.scope", unlisted, "spin", 60000)
    cgroups.start(f"pod.slice/cri-containerd-{sidecar}.scope", unlisted, "libc", 60000)
    cgroups.start(f"docker/{plain}", program, "spin", 60000)
    sources = ["--service-from=label:app", "--commit-from=label:app.kubernetes.io/version"]
    collect(tmp_path, cgroups.target, *sources, "--containers=cat pods.json", "--builds=builds")

    found = stored(tmp_path)
    assert set(found) == {("shop", OLD), ("cart", NEW)}
    [shop], [cart] = found["shop", OLD], found["cart", NEW]
    assert origin_of(shop.path)["instance"] == "shop-5d9f"
    assert origin_of(cart.path)["instance"].endswith(f"-{plain[:12]}")


def test_an_interpreter_gets_its_own_profiler(tmp_path, cgroups, program):
    require("py-spy")
    script = "def price_basket():\n    open('ready', 'w')\n    while True: pass\nprice_basket()"
    (tmp_path / "api.py").write_text(script)
    cgroups.start("api", sys.executable, "api.py", env=says("api", OLD), cwd=tmp_path)
    cgroups.start("shop", program, "spin", 60000, env=says("shop", OLD))
    wait_until((tmp_path / "ready").exists, "Python")
    assert "warning" not in collect(tmp_path, cgroups.target).stderr

    [api], [shop] = stored(tmp_path)["api", OLD], stored(tmp_path)["shop", OLD]
    assert api.share("price_basket") > 0.8
    assert shop.share(SPIN) > 0.8


def test_a_program_that_is_copied_over_gives_no_names_of_the_new_build(tmp_path, cgroups, program):
    other = compile_c(tmp_path / "other", "-Dspin=wrong_spin", "-Dheavy=wrong_heavy")
    server = Path(shutil.copy(program, tmp_path))
    old = cgroups.start("shop", server, "spin", 60000, env=says("shop", OLD))
    with collecting(tmp_path, cgroups.target):
        wait_for(tmp_path, "shop", OLD)
        wait_until_it_has_run(old.pid)
        old.kill()
        old.wait()
        server.write_bytes(other.read_bytes())
        cgroups.start("shop", server, "spin", 60000, env=says("shop", NEW))
        assert wait_for(tmp_path, "shop", NEW)[0].time("wrong_heavy") > 0
    for profile in stored(tmp_path)["shop", OLD]:
        assert profile.time("wrong") == 0
    assert stored(tmp_path)["shop", OLD][-1].time(r"\[server\]") > 0


def wait_until_it_has_run(pid, nanoseconds=200_000_000):
    def used():
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])

    before = used()
    wait_until(lambda: used() > before + nanoseconds, "its turn")


def test_without_the_right_to_sample_cgroups_it_attaches_to_each_process(
    open_path, cgroups, program
):
    server = shutil.copy(program, open_path)
    process = cgroups.start("shop", *AS_NOBODY, server, "spin", 60000)
    wait_until(lambda: "server" in Path(f"/proc/{process.pid}/comm").read_text(), "the exec")
    flags = ["--store=store", "--service=shop", "--commit", OLD, *ONCE]
    command = [open_path / "bin" / "profduel", "baseline", "collect", cgroups.target, *flags]
    done = run(*AS_NOBODY, *command, cwd=open_path)
    assert stored(open_path)["shop", OLD][0].share(SPIN) > 0.8
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 0:
        assert "only the processes at a window's start" in done.stderr


def unit_template(folder):
    text = (TEMPLATES / "profduel-agent.service").read_text().replace("\\\n", "")
    settings = dict(re.findall(r"^(\w+)=(.*)", text, re.M))
    start = settings["ExecStart"].replace("${STATE_DIRECTORY}", str(folder))
    capabilities = settings["CapabilityBoundingSet"].replace("CAP_", "").split()
    return shlex.split(start.replace("--store ${STORE}", "")), capabilities


def daemon_set_template(folder):
    pod = yaml.safe_load((TEMPLATES / "daemonset.yml").read_text())["spec"]["template"]["spec"]
    [container] = pod["containers"]
    words = [word.replace("/var/lib/profduel", str(folder)) for word in container["command"]]
    capabilities = container["securityContext"]["capabilities"]["add"]
    return [word for word in words if "s3://" not in word], capabilities


@pytest.mark.parametrize(
    ("template", "withheld", "expected"),
    [
        (unit_template, "", "ebpf"),
        (daemon_set_template, "", "ebpf"),
        (unit_template, "BPF", "perf"),
    ],
)
def test_the_templates_capabilities_reach_another_users_service(
    open_path, cgroups, program, template, withheld, expected
):
    require_sampler("ebpf")
    words, capabilities = template(open_path)
    server = shutil.copy(program, open_path)
    process = cgroups.start("shop", *AS_NOBODY, server, "spin", 60000, env=says("shop", OLD))
    wait_until(lambda: "server" in Path(f"/proc/{process.pid}/comm").read_text(), "the exec")
    kept = "".join(f",+{name.lower()}" for name in capabilities if name != withheld)
    limited = ["setpriv", "--no-new-privs", "--inh-caps=-all", f"--bounding-set=-all{kept}"]
    words = [cgroups.target if word.startswith("cgroup:") else word for word in words[1:]]
    words += ["--sampler=ebpf"] if withheld else []
    done = run(*limited, PROFDUEL, *words, *ONCE, "--every=0", "--store=store", cwd=open_path)
    [shop] = stored(open_path)["shop", OLD]
    assert shop.share(SPIN) > 0.8
    assert origin_of(shop.path)["sampler"] == expected
    assert bool(re.search("the perf sampler takes over.*CAP_BPF", done.stderr)) == bool(withheld)


def test_the_spool_keeps_the_newest_profiles_until_the_store_is_back(tmp_path, cgroups, program):
    cgroups.start("shop", program, "spin", 60000, env=says("shop", OLD))
    cgroups.start("cart", program, "spin", 60000, env=says("cart", NEW))
    spool = shutil.copytree(FIXTURES / "baselines" / "spool-v1", tmp_path / "spool")
    [frozen] = spool.iterdir()
    oldest = shutil.copy(frozen, spool / "spool-v1_1_shop.pb.gz")
    (spool / "spool-v2_1_shop.pb.gz").touch()
    flags = [cgroups.target, "--spool", spool, "--spool-size=15KiB", "--format=json"]
    with scripted.serve(lambda _: scripted.Reply(503, headers={"Retry-After": 0})) as server:
        done = collect(tmp_path, *flags, "--store", server.url, code=2)
    assert len({request.path.split("/")[1] for request in server.requests}) == 1
    assert "for later: cannot write to the store" in done.stderr
    report = json.loads(done.stdout)
    assert (report["profiles"], report["spooled"], report["dropped"]) == (0, 2, 1)
    assert not Path(oldest).exists()

    (spool / "spool-v1_2_shop.pb.gz").write_bytes(frozen.read_bytes()[:40])
    report = json.loads(collect(tmp_path, *flags).stdout)
    assert (report["profiles"], report["resent"], report["dropped"]) == (2, 3, 1)
    counts = {key: len(profiles) for key, profiles in stored(tmp_path).items()}
    assert counts == {("shop", OLD): 2, ("cart", NEW): 2, ("shop", FROZEN): 1}
    assert [path.name for path in spool.iterdir()] == ["spool-v2_1_shop.pb.gz"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["unit:no-such-unit-of-profduel"], "there is no unit:no-such-unit-of-profduel under"),
        (["cgroup:/usr"], "'/usr' is not a folder of cgroup v2"),
        (["cgroup:"], "is not cgroup:PATH or unit:NAME"),
        (["OURS", "4242"], "cannot be mixed"),
        (["OURS", "--commit-from=label:version"], "give --containers"),
        (["OURS", "--commit-from=GIT_SHA"], "env:NAME or label:NAME"),
        (["OURS", "--builds=builds"], "line 1 of 'builds': it is not BUILD-ID COMMIT"),
        (["OURS", "--counter=requests"], "leave out --metrics and --counter"),
        (["OURS"], "start the services with PROFDUEL_COMMIT"),
        (["OURS", "--commit-from=env:SHORT"], "'4f2a91c', which is no whole id"),
    ],
)
def test_a_mistake_names_the_way_out(tmp_path, cgroups, program, arguments, message):
    (tmp_path / "builds").write_text("shop v1\n")
    cgroups.start("shop", program, "spin", 60000, env={"SHORT": "4f2a91c"})
    words = [cgroups.target if word == "OURS" else word for word in arguments]
    assert message in collect(tmp_path, *words, code=2).stderr
    assert not stored(tmp_path)
