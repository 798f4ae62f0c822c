"""The ebpf sampler, on processes that the tests start. The kernel filters out all others."""

import gzip
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    PROFDUEL,
    cannot_run,
    free_port,
    profduel,
    profduel_json,
    require,
    run,
    started,
    wait_until,
)
from recordings import PROGRAMS, STACKS_THROUGH_OTHER_CODE, compile_c, record, require_sampler
from shop import Shop, regressions

EBPF = "--sampler=ebpf"
FAST = "--rate=4999"
MS = 1e6


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    require_sampler("ebpf")
    return compile_c(tmp_path_factory.mktemp("programs") / "workloads", "-fomit-frame-pointer")


def require_namespaces(*flags):
    if subprocess.run(["unshare", *flags, "true"], capture_output=True).returncode:
        cannot_run("needs namespaces")


def await_program(target, program):
    wait_until(lambda: Path(f"/proc/{target.pid}/exe").resolve() == program, "the exec")


@pytest.mark.sanitized
def test_shares_and_the_total_are_those_of_the_program_and_no_other(tmp_path, workloads):
    with started(workloads, "libc", 60_000):
        recording = record(tmp_path, EBPF, FAST, "--", workloads, "spin", 400)
    assert "by the ebpf sampler" in recording.messages
    assert recording.share("^main;spin;(heavy|light);leaf;stir") > 0.85
    assert recording.share("heavy", of="leaf") == pytest.approx(0.75, abs=0.15)
    assert recording.total == pytest.approx(400 * MS, rel=0.1)
    assert recording.time("through_libc|supervisor_main") == 0


@pytest.mark.live
@pytest.mark.parametrize(
    ("workload", "stack"),
    [
        *STACKS_THROUGH_OTHER_CODE,
        ("deep", "^main;deep;(descend;)+spin;(heavy|light);leaf"),
        ("brief", "start_thread;serve_once;leaf"),
        ("jit", "^main;jit;new code"),
        ("calls", r"^main;system_calls;read;\[kernel\];.*vfs_read"),
    ],
)
def test_stacks_are_whole_through_other_code(tmp_path, workloads, workload, stack):
    compile_c(tmp_path / "plugin.so", "-shared", "-fPIC", source="plugin.c")
    recording = record(tmp_path, EBPF, FAST, "--", workloads, workload, 150)
    if workload == "jit":
        os.remove(recording.messages.splitlines()[0])
    lines = profduel("convert", recording.path, "--format=folded").stdout.splitlines()
    with_stack = sum(float(line.split()[-1]) for line in lines if re.search(stack, line))
    assert with_stack > 0.25 * recording.total
    assert recording.share(r"^\[truncated\]") < 0.05


@pytest.mark.live
@pytest.mark.parametrize("sampler", ["perf", "ebpf"])
def test_starting_a_thread_has_callers_though_glibc_gives_no_rule(tmp_path, workloads, sampler):
    recording = record(tmp_path, f"--sampler={sampler}", FAST, "--", workloads, "brief", 300)
    assert recording.time("^main;brief_threads;pthread_create;.*clone") > 0


@pytest.mark.live
def test_a_library_in_anothers_place_has_its_own_names(tmp_path, workloads):
    command = [compile_c(tmp_path / "reloads", source="reloads.c")]
    for name in "first", "second":
        flags = ["-shared", "-fPIC", f"-Dplugin_work={name}"]
        command += [compile_c(tmp_path / f"{name}.so", *flags, source="plugin.c"), name]
    recording = record(tmp_path, EBPF, FAST, "--", *command)
    assert recording.share("^main;first", of="first|second") == pytest.approx(0.5, abs=0.2)


def test_a_running_process_has_whole_stacks_from_the_first_sample(tmp_path, workloads):
    queries = compile_c(tmp_path / "queries", "-lsqlite3", source="queries.c")
    with started(queries, 10**9) as target:
        maps = Path(f"/proc/{target.pid}/maps")
        wait_until(lambda: re.search("r-xp.*libsqlite3", maps.read_text()), "the library")
        recording = record(tmp_path, EBPF, FAST, "--pid", target.pid, "--duration=300ms")
    assert recording.share("^main;", of="sqlite3") >= 0.99


@pytest.mark.live
def test_go_is_unwound_by_its_own_table(tmp_path, workloads):
    require("go")
    run("go", "build", "-o", tmp_path / "deep", PROGRAMS / "deep.go", env={"CGO_ENABLED": "0"})
    recording = record(tmp_path, EBPF, "--duration=500ms", "--", tmp_path / "deep")
    assert recording.share(r"runtime\.main;main\.main;", of=r"main\.") > 0.9


@pytest.mark.live
def test_processes_that_end_before_one_period_get_their_share(tmp_path, workloads):
    script = f"for i in $(seq 300); do {workloads} spin 2; done"
    recording = record(tmp_path, EBPF, "--rate=99", "--", "sh", "-c", script)
    assert recording.share("^main;spin;", of="") > 0.25


@pytest.mark.live
def test_the_dynamic_linker_starts_a_whole_stack(tmp_path, workloads):
    script = f"for i in $(seq 100); do {workloads} spin 0; done"
    recording = record(tmp_path, EBPF, "--", "sh", "-c", script)
    assert recording.time(r"^\[ld-linux") > recording.time(r"^\[truncated\];\[ld-linux")


def test_a_container_is_named_from_its_own_files(tmp_path, workloads):
    require_namespaces("--mount", "--pid", "--fork")
    folder = tmp_path / "app"
    folder.mkdir()
    compile_c(folder / "serve", "-Dheavy=of_the_host")
    script = (
        f"mount -t tmpfs none {folder} && cp {workloads} {folder}/serve && {folder}/serve $0 $1"
    )
    inside = ["unshare", "--mount", "--pid", "--fork", "sh", "-c", f"{script}; true"]
    recording = record(tmp_path, EBPF, "--", *inside, "spin", 300)
    assert recording.share("^main;spin;heavy") > 0.4
    assert recording.time("of_the_host") == 0


def test_it_works_from_inside_a_pid_namespace(tmp_path, workloads):
    inside = ["--pid", "--fork", "--mount-proc"]
    require_namespaces(*inside)
    recording = record(tmp_path, EBPF, "--", workloads, "family", 200, through=["unshare", *inside])
    assert recording.share("in_thread;spin") > 0.15
    assert recording.share("^main;family;in_child;spin") > 0.15


def test_a_killed_recorder_leaves_nothing_in_the_kernel(tmp_path, workloads):
    require("bpftool")
    with started(workloads, "spin", 60_000) as target:
        command = [PROFDUEL, "record", EBPF, "--pid", target.pid]
        with started(*command, cwd=tmp_path, stderr=subprocess.PIPE) as recorder:
            assert b"Recording" in recorder.stderr.readline()
            facts = "".join(p.read_text() for p in Path(f"/proc/{recorder.pid}/fdinfo").iterdir())
            recorder.send_signal(signal.SIGKILL)
        held = set(re.findall(r"^(prog|map|link)_id:\s*(\d+)", facts, re.M))
        assert {kind for kind, _ in held} == {"prog", "map", "link"}
        for kind, number in held:
            show = ["bpftool", kind, "show", "id", number]
            wait_until(lambda s=show: run(*s, code=None).returncode, f"{kind} {number} to go")
        assert target.poll() is None


@pytest.mark.parametrize(
    ("through", "reason"),
    [
        (["setpriv", "--bounding-set=-bpf,-sys_admin"], "lacks CAP_BPF"),
        (["setarch", "--uname-2.6"], "Linux 2.6 is too old"),
        (
            ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && "$@"', "sh"],
            "has no BTF",
        ),
    ],
)
def test_perf_takes_over_and_doctor_says_why(tmp_path, workloads, through, reason):
    require_namespaces("--mount")
    recording = record(tmp_path, EBPF, "--", workloads, "spin", 100, through=through)
    assert re.search(f"warning: the perf sampler was used, since .*{reason}", recording.messages)
    assert recording.share("^main;spin") > 0.8
    (tmp_path / ".profduel.yml").write_text("run: ./serve\nsampler: ebpf\n")
    said = run(*through, PROFDUEL, "doctor", "--no-try", cwd=tmp_path, code=None).stdout
    assert re.search(f"perf takes the place of ebpf, since .*{reason}", said)
    assert re.search(f"note +agent .*{reason}", said)


@pytest.mark.live
@pytest.mark.sanitized
def test_waiting_in_a_running_process_leaves_out_idle_threads(tmp_path, workloads):
    with started(workloads, "waits", 60_000) as target:
        flags = ["--type=waiting", "--pid", target.pid, "--duration=600ms"]
        recording = record(tmp_path, EBPF, *flags)
    for stack in "^main;waits;nap;", "take_lock;", "ask_database;":
        assert 200 * MS < recording.time(stack) < 900 * MS
    assert recording.time("idle_") == 0


@pytest.mark.sanitized
def test_allocations_of_a_running_process_are_shared_by_size(tmp_path, workloads):
    program = compile_c(tmp_path / "allocates", source="allocates.c")
    with started(program) as target:
        await_program(target, program)
        recording = record(tmp_path, EBPF, "--type=alloc", "--pid", target.pid, "--duration=500ms")
        assert target.poll() is None
    assert profduel_json("top", recording.path)["unit"] == "bytes"
    for function in "small_ones", "zeroed", "grown", "aligned":
        assert recording.share(f"^main;{function}$") == pytest.approx(0.25, abs=0.1)


def test_allocations_of_a_command_are_left_to_the_shim(tmp_path, workloads):
    recording = record(tmp_path, EBPF, "--type=alloc", "--", "true", code=2)
    assert "only in a process that is running" in recording.messages


@pytest.mark.live
def test_a_baseline_that_it_collected_prices_a_finding_that_it_made(tmp_path, workloads):
    shop = Shop(tmp_path / "shop", "sampler: ebpf\nbudget: 10s")
    run("make", "shop", cwd=shop.path)
    (shop.path / "shop").rename(tmp_path / "deployed")
    port = free_port()
    replay = [PROFDUEL, "traffic", "replay", f"--url=http://127.0.0.1:{port}", "-n", 10**6]
    with (
        started(tmp_path / "deployed", port, port=port) as deployed,
        started(*replay, cwd=shop.path, stdout=subprocess.DEVNULL),
    ):
        flags = [EBPF, "--rate=999", "--window=1s", "--windows=2"]
        profduel("baseline", "collect", *flags, deployed.pid, cwd=shop.path)
    shop.apply("verify-300")
    result = profduel_json("check", "--out", tmp_path / "rounds", cwd=shop.path, code=1)
    finding = regressions(result)[0]
    assert finding["function"] == "verify_token"
    assert finding["production"]["baseline_share"] > 0
    assert finding["production"]["cores"] > 0
    assert result["production"]["coverage"] > 0.8
    first_round = next((tmp_path / "rounds" / "cpu").rglob("*.pb.gz"))
    assert b"sampler=ebpf" in gzip.decompress(first_round.read_bytes())
