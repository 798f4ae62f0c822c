"""Node's profiles name the sources' functions, their async callers, waits and worker threads."""

import shutil

import pytest
from harness import (
    FIXTURES,
    SOURCE,
    free_port,
    profduel,
    profduel_json,
    require,
    run,
    started,
    wait_until,
)

pytestmark = pytest.mark.live

BUNDLE = ["esbuild", "src/main.ts", "--bundle", "--platform=node", "--outfile=dist/main.js"]
TSC = [SOURCE / "node_modules/.bin/tsc", "--noCheck", "--target", "es2022", "--module", "commonjs"]
BUILDS = {
    "tsc": [*TSC, "--sourceMap", "--outDir", "dist", "src/main.ts"],
    "minified": [*BUNDLE, "--minify", "--sourcemap", "--sources-content=false"],
    "inline": [*BUNDLE, "--minify", "--sourcemap=inline"],
}


def build(folder, how):
    require("node", "esbuild", BUILDS[how][0])
    shutil.copytree(FIXTURES / "typescript", folder, dirs_exist_ok=True)
    driver = ["driver.ts", "--format=cjs", "--outfile=node_modules/driver/index.js"]
    run("esbuild", *driver, cwd=folder)
    run(*BUILDS[how], cwd=folder)


def functions(folder, *flags):
    top = profduel_json("top", "profile.pb.gz", "--limit", "0", *flags, cwd=folder)
    return {row["name"]: row for row in reversed(top["functions"])}


@pytest.mark.parametrize("how", BUILDS)
def test_names_files_and_lines_are_those_of_the_source(tmp_path, how):
    build(tmp_path, how)
    if how == "inline":
        shutil.rmtree(tmp_path / "src")
    profduel("record", "--", "node", "dist/main.js", cwd=tmp_path)
    found = functions(tmp_path)
    for name, file, line in [
        ("hash", "src/cart.ts", 5),
        ("Cart", "src/cart.ts", 13),
        ("total", "src/cart.ts", 17),
        ("(anonymous in route '/total')", "src/main.ts", 19),
    ]:
        assert (found[name]["file"], found[name]["line"]) == (str(tmp_path / file), line)
    assert "(anonymous in eval)" in found
    assert "node_modules/driver" in found["query"]["file"]

    # The driver hashes after its own await, when only V8's async trace knows its caller.
    hashing = functions(tmp_path, "--focus", "hash")
    assert hashing["listOrders"]["total"] > hashing["hash"]["total"] / 3
    assert "runMicrotasks" not in hashing


def test_a_broken_map_is_reported_and_the_profile_kept(tmp_path):
    build(tmp_path, "minified")
    (tmp_path / "dist/main.js.map").write_text('{"version": 3, "mappi')
    done = profduel("record", "--", "node", "dist/main.js", cwd=tmp_path)
    assert "main.js are those of the built file" in done.stderr
    assert functions(tmp_path)["total"]["file"].endswith("dist/main.js")


WAITS = """
const server = require('http').createServer((_, reply) => setTimeout(() => reply.end(), 100));
async function nap() { await require('timers/promises').setTimeout(300); }
async function callOut() { await fetch(`http://127.0.0.1:${server.address().port}`); }
async function compute() { await null; await new Promise((done) => done(new Array(1e6).fill(1))); }
async function handle() { await nap(); await callOut(); await compute(); }
server.listen(0, '127.0.0.1', () => handle().then(() => process.exit()));
"""


def test_waits_are_charged_once_to_the_function_that_awaits(tmp_path):
    require("node")
    (tmp_path / "waits.js").write_text(WAITS)
    profduel("record", "--type", "waiting", "--", "node", "waits.js", cwd=tmp_path)
    found = functions(tmp_path)
    assert found["nap"]["total"] > 250e6 and found["callOut"]["total"] > 80e6
    assert "compute" not in found
    folded = profduel("convert", "profile.pb.gz", "--format", "folded", cwd=tmp_path).stdout
    assert len([line for line in folded.splitlines() if "nap" in line]) == 1


WORKERS = """
const { Worker, isMainThread, workerData } = require('worker_threads');
const ms = Number(process.argv[2]);
function crunch() { for (const end = Date.now() + 20; Date.now() < end; ); }
function rest() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms); }
if (isMainThread)
  for (const task of ['crunch', 'rest']) new Worker(__filename, { workerData: task, argv: [ms] });
else {
  require('fs').writeFileSync(workerData, '');
  for (const end = Date.now() + ms; Date.now() < end; ) ({ crunch, rest })[workerData]();
}
"""


@pytest.mark.parametrize("attaches", [False, True])
def test_worker_threads_are_sampled_while_they_work(tmp_path, attaches):
    require("node")
    (tmp_path / "workers.js").write_text(WORKERS)
    if attaches:
        command = ["node", f"--inspect-port={free_port()}", "workers.js", 60000]
        with started(*command, cwd=tmp_path) as node:
            wait_until(
                lambda: (tmp_path / "crunch").exists() and (tmp_path / "rest").exists(), "it"
            )
            profduel("record", "--pid", node.pid, "--duration", "1s", cwd=tmp_path)
            assert node.poll() is None
    else:
        profduel("record", "--", "node", "workers.js", 1000, cwd=tmp_path)
    found = functions(tmp_path)
    # V8 may have inlined it before the profiler started.
    working = sum(found[name]["self"] for name in ["crunch", "(top level)"] if name in found)
    assert working > 2 * found.get("rest", {"self": 0})["self"]
