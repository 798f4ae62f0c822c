"""`profduel record` on native programs whose profiles are known beforehand."""

import gzip
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    PROFDUEL,
    cannot_run,
    profduel,
    profduel_json,
    require,
    run,
    started,
    unprivileged,
    wait_until,
)
from recordings import (
    STACKS_THROUGH_OTHER_CODE,
    Recording,
    compile_c,
    line_of,
    record,
    require_sampler,
)
from shop import Shop, regressions

MS = 1e6


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("programs") / "workloads")


@pytest.fixture(scope="module")
def with_frame_pointers(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("programs") / "workloads", "-fno-omit-frame-pointer")


@pytest.fixture(params=["perf", "ptrace"])
def sampler(request):
    require_sampler(request.param)
    return f"--sampler={request.param}"


def status_of(pid, field):
    return re.search(rf"^{field}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def test_shares_and_the_total_are_those_of_the_program(tmp_path, workloads, sampler):
    recording = record(tmp_path, sampler, "--rate=4999", "--", workloads, "spin", 600)
    assert recording.share("^main;spin;(heavy|light);leaf;stir") > 0.9
    assert recording.share("heavy", of="leaf") == pytest.approx(0.75, abs=0.15)
    assert recording.total == pytest.approx(600 * MS, rel=0.1)


def test_a_short_commands_last_moments_are_not_the_kernels(tmp_path, workloads):
    recording = record(tmp_path, "--sampler=ptrace", "--rate=4999", "--", workloads, "spin", 80)
    assert recording.share("^main;spin") > 0.6


@pytest.mark.parametrize(("workload", "stack"), STACKS_THROUGH_OTHER_CODE)
def test_stacks_pass_through_other_code(tmp_path, workloads, sampler, workload, stack):
    compile_c(tmp_path / "plugin.so", "-shared", "-fPIC", source="plugin.c")
    recording = record(tmp_path, sampler, "--rate=4999", "--", workloads, workload, 150)
    assert recording.share(stack) > 0.25
    assert recording.share("^main") > 0.9


def test_stacks_through_sqlite_reach_main(tmp_path, sampler):
    queries = compile_c(tmp_path / "queries", "-lsqlite3", source="queries.c")
    recording = record(tmp_path, sampler, "--rate=4999", "--", queries, 40)
    assert recording.share("^main;", of="sqlite3") >= 0.99
    assert recording.share("sqlite3_step") > 0.8


def test_threads_and_children_behind_a_script_are_sampled(tmp_path, workloads, sampler):
    recording = record(tmp_path, sampler, "--", "sh", "-c", f"{workloads} family 300; true")
    assert recording.share("in_thread;spin") > 0.15
    assert recording.share("^main;family;in_child;spin") > 0.15
    assert recording.total == pytest.approx(600 * MS, rel=0.15)


def test_threads_that_live_for_one_request_are_sampled(tmp_path, workloads, sampler):
    recording = record(tmp_path, sampler, "--rate=4999", "--", workloads, "brief", 300)
    assert recording.share("serve_once;leaf") > 0.5


def test_generated_code_gets_the_last_name_in_its_map(tmp_path, workloads, sampler):
    recording = record(tmp_path, sampler, "--", workloads, "jit", 150)
    os.remove(recording.messages.splitlines()[0])
    assert recording.share("^main;jit;new code") > 0.7


def test_system_calls_count_in_the_total(tmp_path, workloads, sampler):
    recording = record(tmp_path, sampler, "--rate=4999", "--", workloads, "calls", 300)
    assert recording.share(r"\[kernel\]$", of="") > 0.5
    assert recording.total == pytest.approx(300 * MS, rel=0.15)


def test_kernel_time_is_charged_to_its_caller_where_that_is_allowed(tmp_path, workloads):
    require_sampler("perf")
    if "not charged" in profduel("doctor", cwd=tmp_path, code=2).stdout:
        cannot_run("the kernel cannot be sampled here")
    recording = record(tmp_path, "--", workloads, "calls", 200)
    assert recording.share(r"^main;system_calls;.*read;\[kernel\]$") > 0.5


@pytest.mark.live
def test_an_untouched_buffer_on_the_stack_cuts_no_stack(tmp_path, workloads, sampler):
    recording = record(tmp_path, sampler, "--rate=4999", "--", workloads, "buffer", 400)
    assert recording.share("use_buffer;(long|short)_caller;with_buffer;leaf", of="leaf") > 0.99
    assert recording.share("long_caller", of="leaf") == pytest.approx(0.75, abs=0.15)


@pytest.mark.live
def test_our_launcher_is_in_no_profile(tmp_path, sampler):
    (tmp_path / "work.c").write_text("int main(void) { for (volatile int i = 0; i < 9e7; i++); }")
    busy_shell = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
    shop = Shop(tmp_path / "shop")
    shop.git("switch", "-q", "main")
    shop.write(
        ".profduel.yml",
        f"build: cc -o work ../work.c\nrun: {busy_shell}; ./work\nbudget: 2s\n".replace(
            "..", str(tmp_path)
        )
        + f"sampler: {sampler.split('=')[1]}\n",
    )
    shop.commit()
    shop.git("switch", "-q", "-C", "change")
    shop.apply("verify-300")
    profduel("check", "--out", tmp_path / "rounds", cwd=shop.path, code=None)
    profiles = sorted((tmp_path / "rounds" / "cpu").rglob("*.pb.gz"))
    files = b"".join(gzip.decompress(path.read_bytes()) for path in profiles)
    assert b"/work" in files
    assert os.fsencode(os.path.realpath("/bin/sh")) not in files
    assert b"supervisor_main" not in files


@pytest.mark.live
def test_idle_threads_cost_ptrace_no_samples(tmp_path, workloads):
    require_sampler("ptrace")

    def asleep(pid):
        return sum(
            status_of(task.name, "State") == "S" for task in Path(f"/proc/{pid}/task").iterdir()
        )

    def rate(workload, idle_threads):
        with started(workloads, workload, 60_000) as target:
            wait_until(lambda: asleep(target.pid) == idle_threads, "the threads to fall asleep")
            flags = ["--sampler=ptrace", "--rate=4999", "--pid", target.pid, "--duration=1s"]
            recording = record(tmp_path, *flags)
        return profduel_json("top", "--type=samples", recording.path)["total"] / recording.total

    # Other work on the machine may starve the sampler in any one second.
    assert any(rate("idle", 500) > rate("spin", 0) / 3 for _ in range(3))


def test_a_stack_deeper_than_the_copy_is_marked_and_counted(tmp_path, workloads):
    require_sampler("perf")
    recording = record(tmp_path, "--", workloads, "deep", 150)
    assert recording.share(r"^\[truncated\];descend.*;leaf") > 0.8
    assert "cut short" in recording.messages
    assert "-fno-omit-frame-pointer" in recording.messages


def test_frame_pointers_lead_on_where_the_copy_ends(tmp_path, with_frame_pointers, sampler):
    recording = record(tmp_path, sampler, "--", with_frame_pointers, "deep", 150)
    assert recording.share("^main;deep;(descend;)+spin;(heavy|light);leaf") > 0.8


def test_lost_samples_are_counted_and_not_blamed_on_the_kernel(tmp_path, workloads):
    require_sampler("perf")
    path = tmp_path / "profile.pb.gz"
    script = f"kill -STOP $(cat pid); {workloads} spin 300; kill -CONT $(cat pid); $0 spin 300"
    command = f'echo $$ > pid; exec "$0" record --rate 4999 -o {path} -- sh -c "$1" {workloads}'
    done = run("sh", "-c", command, PROFDUEL, script, cwd=tmp_path)
    assert "samples were lost" in done.stderr
    assert Recording(path, "").share("spin", of="") > 0.75


def test_go_tool_pprof_shows_inlined_calls_and_their_lines(tmp_path, workloads):
    require("go")
    recording = record(tmp_path, "--commit=4f2a9c1", "--service=shop", "--", workloads, "spin", 150)
    raw = run("go", "tool", "pprof", "-raw", recording.path).stdout
    for function, call in ("leaf", "the call of stir"), ("spin", "the call of heavy"):
        line, start = (line_of("workloads.c", words) for words in (call, f"void {function}("))
        assert re.search(rf" {function} /\S+/workloads.c:{line}(:0)? s={start}\b", raw)
    assert "commit=4f2a9c1" in raw
    assert "service=shop" in raw


@pytest.mark.parametrize("memory_limit", ["", "ulimit -l 64;"])
def test_two_recorders_work_without_root(open_path, memory_limit):
    program = compile_c(open_path / "workloads")
    one = f"bin/profduel record --rate 4999 -o $n.pb.gz -- {program} spin 200"
    script = f"{memory_limit} for n in 1 2; do {one} & done; wait"
    done = run(*unprivileged(), "sh", "-c", script, cwd=open_path)
    for number in 1, 2:
        assert Recording(open_path / f"{number}.pb.gz", done.stderr).share("^main;spin") > 0.9


def test_only_cpus_that_are_online_get_a_ring(open_path):
    require_sampler("perf")
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        cannot_run("needs a mount namespace")
    program = compile_c(open_path / "workloads")
    (open_path / "possible").write_text("0-127\n")
    script = 'mount --bind possible /sys/devices/system/cpu/possible && ulimit -l 64 && exec "$@"'
    recording = record(
        open_path,
        *["--sampler=perf", "--", program, "spin", 100],
        through=["unshare", "--mount", "sh", "-c", script, "sh", *unprivileged()],
        program=open_path / "bin" / "profduel",
    )
    assert recording.share("^main;spin") > 0.9


def test_without_locked_memory_the_next_sampler_is_used(open_path):
    require_sampler("perf")
    if not unprivileged():
        cannot_run("needs a user whose locked memory is this test's alone")
    program = compile_c(open_path / "workloads")
    user = 200_000 + os.getpid()
    # Each recorder holds rings while the next one, which is its command, starts.
    nested = ["bin/profduel", "record", "--rate=999", "-o", "/dev/null", "--"] * 4
    done = run(
        *["prlimit", "--memlock=0", "setpriv", f"--reuid={user}", f"--regid={user}"],
        *["--clear-groups", *nested, program, "spin", 100],
        cwd=open_path,
        code=None,
    )
    assert "ptrace sampler was used, since cannot map a buffer" in done.stderr


def test_a_high_rate_without_root_leaves_room_for_a_buffer_on_the_stack(open_path):
    (open_path / "buffer.c").write_text(
        "__attribute__((noinline)) void fill(void) { volatile char bytes[32768];"
        " for (int i = 0; i < 300000000; i++) bytes[i % 32768] = 1; }"
        "int main(void) { fill(); return 0; }"
    )
    run("cc", "-O2", "buffer.c", "-o", "buffer", cwd=open_path)
    command = ["bin/profduel", "record", "--rate=9999", "-o", "p", "--", "./buffer"]
    done = run(*unprivileged(), *command, cwd=open_path)
    assert Recording(open_path / "p", done.stderr).share("^main;fill") > 0.9


def test_without_perf_events_the_fallback_gives_the_same_verdict(open_path):
    without_perf = compile_c(open_path / "without_perf", source="without_perf.c")
    shop = Shop(open_path / "shop")
    shop.apply("verify-300")
    run("chmod", "-R", "a+rwX", shop.path)
    command = [without_perf, open_path / "bin" / "profduel", "check", "--format=json"]
    done = run(*unprivileged(), *command, "--budget=15s", cwd=shop.path, code=1, env={"HOME": "/"})
    result = json.loads(done.stdout)
    assert regressions(result)[0]["function"] == "verify_token"
    assert any("ptrace sampler" in warning for warning in result["warnings"])


def test_ptrace_neither_interrupts_waits_nor_loses_signals(tmp_path, workloads):
    recording = record(tmp_path, "--sampler=ptrace", "--rate=4999", "--", workloads, "fragile", 400)
    assert recording.share("^main;fragile") > 0.9


def test_attaching_records_a_running_process_and_leaves_it(tmp_path, workloads, sampler):
    with started(workloads, "spin", 60000) as target:
        recording = record(tmp_path, sampler, "--pid", target.pid, "--duration=500ms")
        assert recording.share("^main;spin") > 0.8
        assert target.poll() is None


def test_a_dash_sends_the_profile_to_standard_output(workloads):
    with started(workloads, "spin", 60000) as target:
        flags = ["--pid", target.pid, "--rate=999", "--duration=200ms", "-o", "-"]
        profile = profduel("record", *flags, text=False).stdout
    assert b"heavy" in profduel("top", "-", input=profile, text=False).stdout


def test_a_stopped_process_stays_stopped_and_goes_on_afterwards(tmp_path, workloads):
    with started(workloads, "spin", 60000) as target:
        command = [PROFDUEL, "record", "--sampler=ptrace", "--rate=4999", "--pid", target.pid]
        with started(*command, cwd=tmp_path, stderr=subprocess.PIPE) as recorder:
            assert b"Recording" in recorder.stderr.readline()
            for number, state in [(signal.SIGSTOP, "T"), (signal.SIGCONT, "R")] * 10:
                target.send_signal(number)
                wait_until(lambda s=state: status_of(target.pid, "State") == s, f"state {state}")


def test_killing_the_recorder_leaves_the_target_running(tmp_path, workloads, sampler):
    with started(workloads, "spin", 60000) as target:
        command = [PROFDUEL, "record", sampler, "--rate=4999", "--pid", target.pid]
        for _ in range(5):
            with started(*command, cwd=tmp_path, stderr=subprocess.PIPE) as recorder:
                assert b"Recording" in recorder.stderr.readline()
            wait_until(lambda: status_of(target.pid, "TracerPid") == "0", "the tracer to go")
            assert status_of(target.pid, "State") == "R"


def test_an_interrupt_keeps_what_was_recorded(tmp_path, workloads):
    with started(workloads, "spin", 60000) as target:
        command = [PROFDUEL, "record", "--rate=4999", "--pid", target.pid, "--duration=1h"]
        with started(*command, cwd=tmp_path, stderr=subprocess.PIPE) as recorder:
            assert b"Recording" in recorder.stderr.readline()
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait() == 0
    assert Recording(tmp_path / "profile.pb.gz", "").time("spin") > 0


@pytest.mark.parametrize("flags", [[], ["-fno-omit-frame-pointer"]])
def test_waiting_shows_what_holds_work_up_and_not_idle_threads(open_path, flags):
    program = compile_c(open_path / "workloads", *flags)
    recording = record(
        open_path,
        *["--type=waiting", "--", program, "waits", 400],
        through=unprivileged(),
        program=open_path / "bin" / "profduel",
    )
    for stack in "^main;waits;nap;", "take_lock;", "ask_database;":
        assert recording.share(stack) > 0.15
    assert recording.time("idle_") == 0
    assert "cannot show" in recording.messages


def test_a_sleep_that_is_stopped_and_resumed_is_not_taken_for_idle(tmp_path):
    require_sampler("ptrace")
    path = tmp_path / "profile.pb.gz"
    flags = ["--type=waiting", "--sampler=off-cpu", "--rate=999", "--duration=1s", "-o", path]
    with (
        started(compile_c(tmp_path / "workloads"), "waits", 60_000) as target,
        started(PROFDUEL, "record", "--pid", target.pid, *flags) as recorder,
    ):
        while recorder.poll() is None:
            target.send_signal(signal.SIGSTOP)
            time.sleep(0.0002)
            target.send_signal(signal.SIGCONT)
            time.sleep(0.005)
    assert Recording(path, "").time("^main;waits;nap;") > 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "nothing to record"),
        (["--pid=1", "--", "true"], "excludes"),
        (["--pid=2000000000"], "2000000000"),
        (["--rate=0", "--", "true"], "--rate"),
        (["--sampler=pref", "--", "true"], "expected one of perf, ptrace"),
        (["--type=joy", "--", "true"], "expected one of cpu, waiting"),
        (["-o", "missing/out.pb.gz", "--", "true"], "cannot write"),
        (["--", "./missing"], "missing"),
        (["--", "sh", "-c", "exit 7"], "exited with code 7"),
        (["--rate=1", "--", "sleep", "0.1"], "no samples"),
    ],
)
def test_a_bad_request_is_explained(tmp_path, arguments, words):
    assert words in profduel("record", *arguments, cwd=tmp_path, code=2).stderr


def test_another_users_process_is_refused_with_the_way_out(open_path, workloads, sampler):
    if not unprivileged():
        cannot_run("needs two users")
    with started(workloads, "spin", 60000) as target:
        recording = record(
            open_path,
            *[sampler, "--pid", target.pid],
            through=unprivileged(),
            program=open_path / "bin" / "profduel",
            code=2,
        )
    assert f"cannot sample process {target.pid}" in recording.messages
    assert "hint:" in recording.messages
