"""Each runtime's sampler, through `record`, on real services."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import urllib.request
from pathlib import Path

import news
import pytest
from harness import (
    PROFDUEL,
    free_port,
    is_listening,
    profduel,
    profduel_json,
    require,
    run,
    started,
    unprivileged,
    wait_until,
)

BUSY_SCRIPTS = {
    "node": (
        "busy.js",
        """function spin() { let x = 0; for (let i = 0; i < 1e6; i++) x += Math.sqrt(i); return x; }
        for (const end = Date.now() + 700; Date.now() < end; ) spin();""",
    ),
    "python3": (
        "busy.py",
        "import time\ndef spin():\n  while time.process_time() < 1: sum(range(999))\nspin()\n",
    ),
    "java": (
        "Busy.java",
        """class Busy {
          static double spin() { double x = 0; for (int i = 0; i < 1e6; i++) x += i % 7; return x; }
          public static void main(String[] a) {
            for (long end = System.nanoTime() + (long) 2e9; System.nanoTime() < end;) spin();
          }
        }""",
    ),
}


def functions(profile, *flags):
    top = profduel_json("top", profile, "--limit", "0", *flags)
    return {row["name"]: row["total"] for row in top["functions"]}


def record(path, *flags, seconds=1, **options):
    profduel("record", "-o", path, "--duration", f"{seconds}s", *flags, **options)
    return path


@pytest.fixture(scope="module")
def go_service(tmp_path_factory):
    return news.build("go", tmp_path_factory.mktemp("go"))


@pytest.fixture(scope="module")
def jvm_service(tmp_path_factory):
    with news.serving(news.build("jvm", tmp_path_factory.mktemp("jvm"))) as service:
        yield service
        service.terminate()
        service.wait()


def test_attaching_to_gunicorn_names_the_workers_functions(tmp_path):
    with news.serving(news.build("python", tmp_path)) as service, news.traffic(service.port):
        names = functions(record(tmp_path / "p", "--pid", service.pid, "--rate", 499, seconds=2))
        assert service.poll() is None
    assert "rank_articles" in names
    assert not [name for name in names if "PyEval" in name or name.startswith("process ")]


@pytest.mark.live
def test_a_python_handlers_wait_counts_and_an_idle_workers_does_not(tmp_path):
    source = news.copy("python", tmp_path) / "news.py"
    feed = "def build_feed() -> str:\n"
    source.write_text(
        source.read_text().replace(feed, feed + "    __import__('time').sleep(0.1)\n")
    )
    with news.serving(tmp_path) as service, news.traffic(service.port):
        names = functions(
            record(tmp_path / "p", "--pid", service.pid, "--type", "waiting", seconds=2)
        )
    assert names["build_feed"] > 0.8 * max(names.values())


@pytest.mark.live
def test_ruby_methods_and_blocks_start_where_the_source_says(tmp_path):
    require("ruby", "rbspy")
    (tmp_path / "busy.rb").write_text(
        "def nap\n  sleep 0.02\nend\n"
        "def spin\n  200_000.times do |i|\n    i.to_s\n  end\nend\n"
        "(spin; nap) while Process.times.utime < 1\n"
    )
    profduel("record", "-o", "p", "--", "ruby", "busy.rb", cwd=tmp_path)
    top = profduel_json("top", tmp_path / "p")
    rows = {row["name"]: row for row in top["functions"]}
    assert (rows["spin"]["line"], rows["block in spin"]["line"]) == (4, 5)
    assert top["unit"] == "nanoseconds"
    assert rows.get("nap", {"total": 0})["total"] < rows["spin"]["total"] / 4


@pytest.mark.live
def test_php_keeps_the_users_own_prepended_file_and_needs_excimer(tmp_path):
    news.require_excimer()
    (tmp_path / "mine.php").write_text("<?php $limit = 2e7;")
    (tmp_path / "mine.ini").write_text(f"auto_prepend_file={tmp_path}/mine.php")
    (tmp_path / "busy.php").write_text(
        "<?php function spin($n) { while (--$n) abs($n); } spin($limit); echo $limit;"
    )
    command = ["record", "-o", "p", "--", "php", "busy.php"]
    done = profduel(*command, cwd=tmp_path, env={"PHP_INI_SCAN_DIR": f":{tmp_path}"})
    assert "20000000" in done.stdout + done.stderr
    assert "spin" in functions(tmp_path / "p")
    done = profduel(*command, cwd=tmp_path, env={"PHP_INI_SCAN_DIR": tmp_path}, code=2)
    assert "php-excimer" in done.stderr


def test_stacks_that_py_spy_garbled_are_left_out(tmp_path):
    """The stand-in for py-spy writes what the real one does when it loses a race."""
    root = b'process 1:"python -c a;b";main (a.py:1);'
    stacks = [b"good (a.py:5) 3", b"x\0y (a.py:5) 1", b"\xff (a.py:5) 1", b"cut\nin two (a.py:5) 1"]
    (tmp_path / "stacks").write_bytes(b"".join(root + stack + b"\n" for stack in stacks))
    script = 'for last; do :; done; cp stacks "$last"; echo Sampling process; exec sleep 60'
    (tmp_path / "py-spy").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "py-spy").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    profile = record(
        tmp_path / "p", "--pid", os.getpid(), "--sampler=python", cwd=tmp_path, env=env
    )
    assert set(functions(profile)) == {"main", "good"}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("cpu", "News.rankArticles"), ("alloc", "News.renderArticle"), ("heap", "new News$Article")],
)
def test_attaching_to_a_jvm_leaves_no_files(tmp_path, jvm_service, kind, expected):
    with news.traffic(jvm_service.port):
        flags = ["--pid", jvm_service.pid, "--type", kind, "--rate", 999]
        names = functions(record(tmp_path / "p", *flags, seconds=3 if kind == "cpu" else 1))
    assert expected in names
    assert not list(Path("/tmp").glob(f"profduel-*-{jvm_service.pid}.*"))


def is_free(port):
    with socket.socket() as probe, contextlib.suppress(OSError):
        probe.bind(("127.0.0.1", port))
        return True
    return False


@pytest.mark.parametrize(
    ("kind", "expected"), [("cpu", "rankArticles"), ("alloc", "renderArticle")]
)
def test_attaching_to_a_node_cluster_closes_the_inspector_again(tmp_path, kind, expected):
    # The worker's inspector takes the next port, which a closed connection may still hold.
    port = next(port for port in iter(free_port, None) if is_free(port + 1))
    with (
        news.serving(
            news.build("node", tmp_path), WORKERS=1, NODE_OPTIONS=f"--inspect-port={port}"
        ) as service,
        news.traffic(service.port),
    ):
        names = functions(
            record(tmp_path / "p", "--pid", service.pid, "--type", kind, "--rate", 999)
        )
        assert expected in names
        assert "(idle)" not in names
        assert not is_listening(port)
        assert urllib.request.urlopen(service.url + "/health").status == 200


@pytest.mark.parametrize("program", BUSY_SCRIPTS)
def test_a_command_is_recorded_to_its_end_without_privilege(open_path, program):
    require(program, *(["py-spy"] if program == "python3" else []))
    name, source = BUSY_SCRIPTS[program]
    (open_path / name).write_text(source)
    (open_path / "tmp").mkdir(mode=0o777)
    (open_path / "tmp").chmod(0o777)
    interpreter = "/usr/bin/python3" if program == "python3" else shutil.which(program)
    command = [open_path / "bin/profduel", "record", "-o", "p", "--", interpreter, name]
    done = run(*unprivileged(), *command, cwd=open_path, env={"TMPDIR": open_path / "tmp"})
    assert done.stdout == "", "standard output is the command's"
    assert [name for name in functions(open_path / "p") if "spin" in name]
    assert not list((open_path / "tmp").iterdir())


@pytest.mark.parametrize(
    "loop", ["for (;;);", "setImmediate(spin); for (let i = 0; i < 1e7; i++);"]
)
def test_a_script_that_never_ends_is_recorded_for_the_duration(tmp_path, loop):
    require("node")
    script = f"function spin() {{ {loop} }} spin();"
    env = {"NODE_OPTIONS": f"--inspect-port={free_port()}"}
    assert "spin" in functions(
        record(tmp_path / "p", "--", "node", "-e", script, seconds=2, env=env)
    )


def test_a_python_program_of_several_lines_on_the_command_line_is_recorded(tmp_path):
    require("py-spy")
    script = BUSY_SCRIPTS["python3"][1]
    assert "\n" in script.strip()
    profduel("record", "-o", "p", "--", "/usr/bin/python3", "-c", script, cwd=tmp_path)
    assert "spin" in functions(tmp_path / "p")


def test_a_command_that_is_over_at_once_is_not_blamed_on_its_profiler(tmp_path):
    require("py-spy")
    done = profduel("record", "--", "/usr/bin/python3", "-V", cwd=tmp_path, code=2)
    assert "no samples were taken" in done.stderr


def test_a_runtime_behind_a_shell_gets_the_flag_that_names_its_functions(tmp_path):
    require("node")
    name, source = BUSY_SCRIPTS["node"]
    (tmp_path / name).write_text(source)
    command = ["--", "sh", "-c", f"node {name}; true"]
    assert "'--sampler node'" in profduel("record", *command, cwd=tmp_path).stderr
    assert "warning" not in profduel("record", "--sampler=node", *command, cwd=tmp_path).stderr
    assert "spin" in functions(tmp_path / "profile.pb.gz")


def test_the_users_own_node_options_and_sitecustomize_stay(tmp_path):
    require("node", "py-spy")
    (tmp_path / "mine.js").write_text("console.log('preloaded')")
    (tmp_path / "sitecustomize.py").write_text("print('customized')")
    env = {"NODE_OPTIONS": "--require ./mine.js", "PYTHONPATH": tmp_path}
    for program, interpreter, words in [
        ("node", "node", "preloaded"),
        ("python3", "/usr/bin/python3", "customized"),
    ]:
        name, source = BUSY_SCRIPTS[program]
        (tmp_path / name).write_text(source)
        done = profduel("record", "--", interpreter, name, cwd=tmp_path, env=env)
        assert words in done.stdout + done.stderr


def test_a_jvm_outlives_a_killed_recorder(tmp_path, jvm_service):
    require("jcmd")
    listing = ["jcmd", jvm_service.pid, "JFR.check"]
    with started(PROFDUEL, "record", "--pid", jvm_service.pid, cwd=tmp_path) as recorder:
        wait_until(lambda: "(running)" in run(*listing, code=None).stdout, "the recording")
        recorder.send_signal(signal.SIGKILL)
    assert "duration=" in run(*listing).stdout, "it must end by itself"
    assert urllib.request.urlopen(jvm_service.url + "/health").status == 200


@pytest.mark.parametrize(
    ("kind", "change", "expected"),
    [
        ("cpu", None, "main.entityTag"),
        ("alloc", None, "main.renderArticle"),
        ("heap", None, "main.writeArticles"),
        ("waiting", "sleep", "main.buildFeed"),
        ("goroutine", "goroutine-leak", "main.reportUsage"),
    ],
)
def test_go_endpoints(tmp_path, go_service, kind, change, expected):
    folder = news.build("go", tmp_path, change) if change else go_service
    with news.serving(folder) as service, news.traffic(service.port):
        names = functions(record(tmp_path / "p", "--url", service.url, "--type", kind, seconds=2))
    assert names.get(expected, 0) > 0, names
    assert not [name for name in names if name.startswith("net/http/pprof")]
    if kind == "alloc":
        assert "main.writeArticles" not in names, "it ran before the window"


def test_go_refusals_are_explained(tmp_path, go_service):
    with news.serving(go_service) as service:
        flags = ["record", "-o", tmp_path / "p", "--duration", "1s", "--url"]
        assert "net/http/pprof" in profduel(*flags, service.url + "/else", code=2).stderr
        long_flags = ["record", "-o", tmp_path / "q", "--url", service.url + "/debug/pprof/"]
        with started(PROFDUEL, *long_flags):
            goroutines = service.url + "/debug/pprof/goroutine?debug=1"
            wait_until(lambda: b"pprof.Profile" in urllib.request.urlopen(goroutines).read(), "it")
            assert "one CPU profile at a time" in profduel(*flags, service.url, code=2).stderr
    assert not (tmp_path / "p").exists()


def test_an_interpreter_without_a_profiler_gets_a_recipe(tmp_path):
    require("perl")
    done = profduel("record", "--", "perl", "-e", "1", cwd=tmp_path, code=2)
    assert "perl" in done.stderr and "profiler:" in done.stderr
    assert "never been run" in done.stderr
    done = profduel(
        "record", "--", "/usr/bin/python3", "-V", cwd=tmp_path, code=2, env={"PATH": ""}
    )
    assert "pip install py-spy" in done.stderr


def test_a_profiler_command_is_stopped_and_its_file_read(tmp_path):
    profiler = 'sleep 60; echo "main;pid$PID;rate$RATE;for$DURATION 7" > "$OUTPUT"'
    with started("sleep", 60, stdout=subprocess.DEVNULL) as target:
        names = functions(record(tmp_path / "p", "--pid", target.pid, "--profiler", profiler))
    assert {f"pid{target.pid}", "rate99", "for2"} <= set(names)


@pytest.mark.parametrize(
    ("profiler", "words"),
    [
        ("echo no licence >&2; exit 4", "no licence"),
        ("sleep 60", "wrote no $OUTPUT"),
        ('echo nonsense > "$OUTPUT"', "unknown format"),
    ],
)
def test_a_failing_profiler_command_is_an_error(tmp_path, profiler, words):
    flags = ["--pid", os.getpid(), "--duration", "100ms", "--profiler", profiler]
    assert words in profduel("record", *flags, cwd=tmp_path, code=2).stderr
