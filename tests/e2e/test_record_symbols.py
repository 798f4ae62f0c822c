"""Names for code however it was compiled, linked, stripped and shipped."""

import shutil
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from harness import cannot_run, free_port, require, require_go, run, started, wait_until
from recordings import PROGRAMS, compile_c, line_of, record

INLINED = "^main;spin;heavy;leaf;stir"


def spin(folder, program, **options):
    return record(folder, "--", program, "spin", 120, **options)


def split_debug(program, debug):
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("cc", ["-no-pie"]),
        ("cc", ["-static"]),
        ("cc", ["-flto", "-gdwarf-4", "-gz"]),
        ("cc", ["-gsplit-dwarf"]),
        ("cc", ["-fno-asynchronous-unwind-tables"]),
        ("clang", ["-fuse-ld=lld"]),
    ],
)
def test_any_layout_gives_the_same_stacks(tmp_path, compiler, flags):
    require(compiler, *(["ld.lld"] if "-fuse-ld=lld" in flags else []))
    program = compile_c(tmp_path / "with space", *flags, compiler=compiler)
    assert spin(tmp_path, program).share(INLINED) > 0.4


def test_cpp_is_demangled(tmp_path):
    require("c++")
    program = compile_c(tmp_path / "shapes", source="shapes.cpp", compiler="c++")
    assert record(tmp_path, "--", program).share("^main;geo::walk.*;geo::Path<long>::extend") > 0.8


def test_rust_is_demangled(tmp_path):
    require("rustc")
    run("rustc", "-O", "-g", PROGRAMS / "ledger.rs", "--out-dir", tmp_path)
    assert record(tmp_path, "--", "./ledger").share("^main;.*;ledger::main;ledger::settle") > 0.8


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]])
def test_go_is_named_even_when_stripped(tmp_path, flags):
    require("go")
    if flags:
        require_go(20, "an older Go's function table is not read")
    run("go", "build", *flags, "-o", tmp_path / "sums", PROGRAMS / "sums.go")
    recording = record(tmp_path, "--", "./sums")
    assert recording.share("runtime.main;main.main;main.caller;main.inlined;main.leaf") > 0.8
    assert recording.share("truncated") < 0.1
    lines = run("go", "tool", "pprof", "-raw", recording.path).stdout
    assert f"main.inlined {PROGRAMS}/sums.go:{line_of('sums.go', 'the call of leaf')}" in lines


@pytest.mark.parametrize("rate", ["999", "4999"])
def test_go_stacks_are_whole_beyond_the_copy(tmp_path, rate):
    require_go(20, "an older Go's deep stacks are cut")
    run("go", "build", "-o", tmp_path / "deep", PROGRAMS / "deep.go")
    recording = record(tmp_path, "--rate", rate, "--", "./deep")
    assert recording.share("runtime.main;main.main;(main.descend;)+main.churn") > 0.6
    assert recording.share("truncated") < 0.1


def test_a_stripped_program_gets_advice(tmp_path):
    recording = spin(tmp_path, compile_c(tmp_path / "bare", "-s"))
    assert recording.share(r"\[bare\]") > 0.8
    assert "bare is stripped" in recording.messages
    assert "build it with -g" in recording.messages


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_link_is_followed_only_to_the_same_build(tmp_path, build_id):
    flag = f"-Wl,--build-id={build_id}"
    program = compile_c(tmp_path / "shipped", flag)
    split_debug(program, tmp_path / "shipped.debug")
    assert spin(tmp_path, program).share(INLINED) > 0.4

    compile_c(tmp_path / "shipped.debug", flag, "-O1")
    recording = spin(tmp_path, program)
    assert recording.time("spin") == 0
    assert "of another build" in recording.messages


def test_debuginfod_is_asked_only_when_it_is_named(tmp_path):
    require("debuginfod")
    (tmp_path / "served").mkdir()
    program = compile_c(tmp_path / "shipped", "-Wl,--build-id=0x0123456789abcdef")
    shutil.copy(program, tmp_path / "served")
    run("strip", program)
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def is_indexed():
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return opener.open(f"{url}/buildid/0123456789abcdef/debuginfo").read()
        except urllib.error.HTTPError:
            return False

    server = ["debuginfod", "-p", port, "-d", ":memory:", "-F", tmp_path / "served"]
    with started(*server, port=port, stderr=subprocess.DEVNULL):
        wait_until(is_indexed, "debuginfod's scan")
        cache = {"DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
        assert spin(tmp_path, program, env=cache).time("spin") == 0
        assert spin(tmp_path, program, env=cache | {"DEBUGINFOD_URLS": url}).share(INLINED) > 0.4


def attach(folder, target):
    return record(folder, "--pid", target.pid, "--rate=999", "--duration=300ms")


def test_a_container_is_named_from_its_own_files(tmp_path):
    """Its program and its debug file, found by build id, exist in its mount namespace alone."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if run(*unshare, "true", code=None).returncode or not Path("/usr/lib/debug").is_dir():
        cannot_run("needs a mount namespace and /usr/lib/debug")
    compile_c(tmp_path / "full", "-Wl,--build-id=0x0123456789abcdef")
    (tmp_path / "app").mkdir()
    compile_c(tmp_path / "app" / "server", "-shared", source="plugin.c")
    script = """set -e; mount -t tmpfs none app; mount -t tmpfs none /usr/lib/debug
        install -D full /usr/lib/debug/.build-id/01/23456789abcdef.debug
        strip full -o app/server; exec app/server spin 60000"""
    with started(*unshare, "sh", "-c", script, cwd=tmp_path) as target:
        wait_until(lambda: "server" in Path(f"/proc/{target.pid}/comm").read_text(), "the exec")
        assert attach(tmp_path, target).share(INLINED) > 0.4


def test_a_program_replaced_on_disk_keeps_its_own_names(tmp_path):
    program = compile_c(tmp_path / "server")
    with started(program, "spin", 60000) as target:
        program.unlink()
        compile_c(program, "-shared", source="plugin.c")
        assert attach(tmp_path, target).share(INLINED) > 0.4
