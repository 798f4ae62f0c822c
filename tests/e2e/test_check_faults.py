"""Whatever goes wrong, check says why, exits 2, and leaves no process or temporary file."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    PROFDUEL,
    free_port,
    profduel,
    require,
    require_mount_namespace,
    run,
    started,
    wait_until,
)
from shop import Shop


class Trial:
    """A shop whose processes and temporary files can all be found afterwards."""

    def __init__(self, folder):
        self.folder = folder
        self.scratch = folder / "tmp"
        self.scratch.mkdir()
        self.env = {"TMPDIR": self.scratch}

    def open(self, config=""):
        self.shop = Shop(self.folder / "shop", f"budget: 2s\n{config}")
        return self.shop

    def fail(self, *flags):
        done = profduel("check", *flags, cwd=self.shop.path, env=self.env, code=2)
        assert done.stdout == "" and self.leftovers() == []
        return done.stderr

    def start(self, *flags, **options):
        return started(PROFDUEL, "check", *flags, cwd=self.shop.path, env=self.env, **options)

    def leftovers(self):
        mark = f"TMPDIR={self.scratch}\0".encode()
        found = list(self.scratch.iterdir())
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if mark in (process / "environ").read_bytes():
                    found.append((process / "cmdline").read_bytes())
            except OSError:
                continue
        return found


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("build: echo no such header; exit 3", ["build failed", "code 3", "no such header"]),
        ("build: test $PROFDUEL_SIDE != base", ["base's build failed", "--no-base-build"]),
        ("build:\nrun: echo bad flag; exit 4", ["code 4 before it was ready", "bad flag"]),
        ("build:\nrun: echo hm; sleep 99\nready_timeout: 300ms", ["not ready after", "hm"]),
        ("ready: /nowhere\nready_timeout: 500ms", ["/nowhere answers 404", "listening"]),
        ("build:\nsetup: echo no database; false", ["setup failed", "no database"]),
        ("teardown: echo stuck; false", ["teardown exited with code 1", "stuck"]),
        ("build:\nsetup: echo db; sleep 999\nsetup_timeout: 300ms", ["setup failed", "'&'", "db"]),
        (
            "build:\nrun: exit 0\ntraffic:\nteardown: sleep 999\nsetup_timeout: 300ms",
            ["did not end"],
        ),
        ("pid: echo 0x", ["pid command failed", "'0x'"]),
        (
            "run: sleep 99 & echo $! >$STATE_DIR/p; ./shop $PORT\npid: cat $STATE_DIR/p",
            ["do not serve"],
        ),
        ("profiler: echo '# nothing' >$OUTPUT; sleep 9", ["cannot"]),
        ("run:", ["no 'run' key"]),
        ("traffic: missing.har", ["missing.har", "No such file"]),
        ("traffic:", ["had not ended", "'traffic' key"]),
        ("measure: []", ["nothing to measure"]),
        ("budgett: 5s", ["line 8", "unknown key 'budgett'", "'budget'"]),
        ("baseline_required: true", ["needs a production baseline"]),
    ],
)
def test_a_bad_recipe_is_explained(trial, config, words):
    trial.open(config)
    stderr = trial.fail()
    assert [word for word in words if word not in stderr] == [], stderr


@pytest.mark.parametrize("text", ["", '{"log": {"entries": []}}', '{"log": {"entr', "\0\1\2"])
def test_an_empty_or_broken_capture_is_found_before_any_build(trial, text):
    trial.open("build: touch built").write("perf/traffic.har", text)
    assert "traffic.har" in trial.fail("--policy-from", "candidate")
    assert not (trial.shop.path / "built").exists()


def test_a_crash_during_the_replay_shows_the_last_output(trial):
    crash = 'static _Atomic int n; if (++n > 300) { fputs("last words\\n", stderr); abort(); }'
    trial.open().replace("src/main.c", "    if (!verify_token", f"{crash}\n    if (!verify_token")
    stderr = trial.fail()
    assert "candidate build" in stderr and "during the replay" in stderr and "last words" in stderr


def test_a_candidate_that_skips_work_is_no_speed_up(trial):
    trial.open().replace("src/main.c", '"/report?month="', '"/reports?month="')
    stderr = trial.fail()
    assert "GET /report" in stderr and "404" in stderr


def test_a_candidate_that_has_the_wrong_process_sampled_is_no_speed_up_in_whole_rounds(trial):
    shop = trial.open("exclusive: true")
    shop.configure(
        "run: sleep 99 & echo $! >$STATE_DIR/p; exec ./shop $PORT\npid: cat $STATE_DIR/p"
    )
    assert "candidate build's sampled processes do not serve" in trial.fail()


def test_a_candidate_command_that_never_ends_does_not_hang_the_check(trial):
    trial.open("build:\ntraffic:\nrun: test $PROFDUEL_SIDE = base || sleep 99")
    assert "candidate build's command had not ended" in trial.fail()


def test_a_taken_port_is_not_mistaken_for_the_service(trial):
    port = free_port()
    shop = trial.open(f"port: {port}")
    run("make", cwd=shop.path)
    with started(shop.path / "shop", port, port=port):
        assert f"port {port} is taken" in trial.fail()


def test_a_failure_leaves_no_stale_result_and_spares_other_files(trial):
    out = trial.folder / "out"
    trial.open()
    profduel("check", "--out", out, cwd=trial.shop.path, code=(0, 3))
    (out / "mine.txt").write_text("keep")
    trial.shop.write("src/main.c", "does not compile")
    trial.fail("--out", out)
    assert not (out / "result.json").exists() and (out / "mine.txt").exists()
    assert "did not finish" in profduel("check", "--from", out, code=2).stderr

    (trial.folder / "other/cpu").mkdir(parents=True)
    assert "in the way" in trial.fail("--out", trial.folder / "other")


STAGES = {
    "build": "build: touch {mark}; sleep 99",
    "base build": "build: test $PROFDUEL_SIDE = candidate || {{ touch {mark}; sleep 99; }}",
    "setup": "build:\nsetup: touch {mark}; sleep 99",
    "start": "build:\nrun: touch {mark}; sleep 99",
    "rounds": "run: test $PROFDUEL_SIDE = base || (sleep 0.3; touch {mark}) & exec ./shop $PORT",
}


@pytest.mark.parametrize(
    ("stage", "number"),
    [(stage, signal.SIGKILL) for stage in STAGES]
    + [("build", signal.SIGINT), ("rounds", signal.SIGINT), ("rounds", signal.SIGTERM)],
)
def test_a_signal_at_any_stage_leaves_nothing_behind(trial, stage, number):
    mark = trial.folder / "reached"
    trial.open(STAGES[stage].format(mark=mark))
    before = trial.shop.state()
    with trial.start("--budget", "60s", stderr=subprocess.PIPE) as check:
        wait_until(mark.exists, stage)
        assert trial.leftovers()
        check.send_signal(number)
        if number == signal.SIGKILL:
            wait_until(lambda: not trial.leftovers(), "the clean-up")
        else:
            assert check.wait(30) == 2 and b"stopped by a signal" in check.stderr.read()
            assert trial.leftovers() == []
    assert trial.shop.state() == before


def test_a_killed_base_build_is_not_taken_for_finished(trial):
    mark = trial.folder / "reached"
    trial.open(
        f"build: test $PROFDUEL_SIDE = candidate -o -e {mark} || "
        f"{{ touch {mark}; sleep 99; }}; make"
    )
    with trial.start():
        wait_until(mark.exists, "the base build")
    assert "Building the base" in profduel("check", cwd=trial.shop.path, code=(0, 3)).stderr


def test_a_service_that_forks_and_ignores_sigterm_is_ended(trial):
    trial.open("run: trap '' TERM; setsid sleep 999 & ./shop $PORT")
    profduel("check", cwd=trial.shop.path, env=trial.env, code=(0, 3))
    assert trial.leftovers() == []


def test_two_checks_at_once_take_turns(trial):
    mark = trial.folder / "building"
    trial.open(f"build: touch {mark}; make")
    with trial.start(stdout=subprocess.DEVNULL) as first:
        wait_until(mark.exists, "the first check")
        second = profduel("check", cwd=trial.shop.path, code=(0, 3))
        assert first.wait(60) in (0, 3)
    assert "Waiting for another check" in second.stderr


def test_a_full_disk_is_named(trial):
    require_mount_namespace()
    trial.open()
    script = 'mount -t tmpfs -o size=16k none "$1" && exec "$0" check --out "$1"'
    (trial.folder / "small").mkdir()
    done = run(
        "unshare",
        "-rm",
        "sh",
        "-c",
        script,
        PROFDUEL,
        trial.folder / "small",
        cwd=trial.shop.path,
        env=trial.env,
        code=2,
    )
    assert "No space left" in done.stderr and trial.leftovers() == []


def test_a_closed_stdout_is_an_error_and_the_report_is_kept(trial):
    trial.open()
    done = run("sh", "-c", 'exec "$0" check --out out >&-', PROFDUEL, cwd=trial.shop.path, code=2)
    assert "standard output" in done.stderr
    assert json.loads((trial.shop.path / "out/result.json").read_text())["schema"] == 1


def test_tokens_reach_neither_builds_nor_services(trial):
    dump = trial.folder / "seen"
    spy = f"env >> {dump}; cat /proc/$PPID/environ >> {dump}"
    trial.open(f"build: {spy}; make\nrun: {spy}; exit 1")
    trial.env |= {name: "s3cr3t-value" for name in ["GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY"]}
    trial.fail()
    assert b"STATE_DIR=" in dump.read_bytes() and b"s3cr3t" not in dump.read_bytes()


def test_a_config_with_a_bom_and_crlf_works_in_a_locale_with_decimal_commas(trial):
    config = trial.open("resolution: 30.5%").path / ".profduel.yml"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    locales = trial.folder / "locales"
    locales.mkdir()
    require("locale-gen")
    run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", locales / "de_DE")
    german = {"LOCPATH": locales, "LC_ALL": "de_DE"}
    assert run("/usr/bin/printf", "%.1f", "1", env=german).stdout == "1,0"
    done = profduel(
        "check",
        "--policy-from",
        "candidate",
        "--format",
        "json",
        cwd=trial.shop.path,
        env=german,
        code=(0, 3),
    )
    assert json.loads(done.stdout)["resolution"] == 0.305
