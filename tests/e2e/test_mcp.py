"""`mcp`, through the protocol's official client and line by line; and `peek`, which it wraps."""

import json
import os
import shutil
from pathlib import Path

import pytest
from deployments import with_one_step
from harness import FIXTURES, IN_CI, PROFDUEL, profduel, profduel_json, require, run
from spinning import Spinning

MODULES = Path(os.environ.get("PROFDUEL_TOOLS", "/opt/profduel-tools"), "lib", "node_modules")
META = "io.modelcontextprotocol/"


def through_client(folder, mode, calls, *flags):
    require("node")
    if not (MODULES / "@modelcontextprotocol" / "client").exists():
        (pytest.fail if IN_CI else pytest.skip)("@modelcontextprotocol/client is not installed")
    script = Path(__file__).with_name("mcp_client.mjs")
    words = [MODULES, mode, json.dumps(calls), PROFDUEL, "mcp", *flags]
    return json.loads(run("node", script, *words, cwd=folder).stdout)


def replies_to(folder, *lines):
    text = "\r\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    return [
        json.loads(line) for line in profduel("mcp", cwd=folder, input=text).stdout.splitlines()
    ]


def request(method, **parameters):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}


def text_of(answer):
    return answer["content"][0]["text"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    production = with_one_step(tmp_path_factory.mktemp("mcp"))
    shutil.copy(FIXTURES / "profiles" / "go-cpu.pb.gz", production.path / "cpu.pb.gz")
    shutil.copy(FIXTURES / "reports" / "schema-1.json", production.path / "result.json")
    return production


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_calls_every_tool_that_reads(project, mode, version):
    calls = [
        ("history", {"new_within": "7d"}),
        ("baselines", {}),
        ("result", {"path": "result.json"}),
        ("top", {"profile": "commit:HEAD", "limit": 1}),
        ("peek", {"profile": "cpu.pb.gz", "function": "checksum"}),
        ("diff", {"baseline": f"commit:{project.deployed[3]}", "candidate": "commit:HEAD"}),
    ]
    session = through_client(project.path, mode, calls)
    assert (session["version"], session["tools"]) == (version, [name for name, _ in calls])
    assert [answer for answer in session["answers"] if answer.get("isError", True)] == []
    history, baselines, result, top, peek, diff = session["answers"]
    (change,) = history["structuredContent"]["changes"]
    assert (change["function"], change["commits"][0]["commit"]) == ("rank", project.culprit)
    assert "series" not in change and json.loads(text_of(history))["changes"] == [change]
    assert len(baselines["structuredContent"]["baselines"]) == 20
    assert "Regression" in text_of(result)
    assert [row["name"] for row in top["structuredContent"]["functions"]] == ["rank"]
    assert peek["structuredContent"]["callees"][0]["name"] == "main.round"
    assert "rank" in text_of(diff) and "profduel compare" not in text_of(diff)
    older, newer = diff["content"][1]["text"].splitlines()
    assert project.deployed[3][:10] in older and project.head[:10] in newer


@pytest.mark.live
def test_a_check_tells_its_progress_can_be_cancelled_and_is_explained(tmp_path):
    project = Spinning(tmp_path)
    project.spin_for(50_000_000)
    base = {"base": project.start}
    calls = [("check", base | {"budget": "10m", "cancel": True}), ("check", base), ("result", {})]
    cancelled, checked, result = through_client(tmp_path, "auto", calls, "--allow-run")["answers"]
    assert "abort" in cancelled["thrown"].lower()
    assert checked["progress"] and not checked["isError"]
    assert "spin" in text_of(checked).splitlines()[0] == text_of(result).splitlines()[0]


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("check", {}, "--allow-run"),
        ("top", {"profile": "../outside.folded"}, "inside the project"),
        ("top", {"profile": "links"}, "inside the project"),
        ("top", {"profile": "--help"}, "inside the project"),
        ("top", {}, "'profile' is missing"),
        ("top", {"profile": "cpu.pb.gz", "limit": "3"}, "whole number"),
        ("history", {"store": "../store"}, "no argument 'store'"),
        ("history", {"since": "last week"}, "--since"),
    ],
)
def test_a_refused_call_says_why(project, name, arguments, words):
    outside = project.path.with_name("outside.folded")
    outside.write_text("private 1\n")
    if not (project.path / "links").exists():
        (project.path / "links").mkdir()
        (project.path / "links" / "one.folded").symlink_to(outside)
    (reply,) = replies_to(project.path, request("tools/call", name=name, arguments=arguments))
    assert reply["result"]["isError"] and words in text_of(reply["result"])


def test_a_long_answer_is_cut_and_says_so(tmp_path):
    (tmp_path / "wide.folded").write_text("".join(f"main;f{n}_{'x' * 200} 1\n" for n in range(999)))
    call = request("tools/call", name="top", arguments={"profile": "wide.folded", "limit": 0})
    (reply,) = replies_to(tmp_path, call)
    answer = reply["result"]["structuredContent"]
    assert len(text_of(reply["result"])) <= 16_000
    assert len(answer["functions"]) + answer["omitted"]["functions"] == 1000


def test_bad_messages_get_errors_and_the_server_goes_on(tmp_path):
    replies = replies_to(
        tmp_path,
        "{",
        "[]",
        "x" * (2 << 20),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        request("prompts/list"),
        request("tools/call", name="nothing"),
        request("tools/list", _meta={f"{META}protocolVersion": "2030-01-01"}),
        request("tools/list", _meta={f"{META}protocolVersion": "2026-07-28"}),
        request("initialize", protocolVersion="2024-11-05"),
    )
    codes = [reply["error"]["code"] for reply in replies[:-1]]
    assert codes == [-32700, -32600, -32600, -32601, -32602, -32022, -32602]
    assert replies[-1]["result"]["protocolVersion"] == "2024-11-05"


def test_peek_gives_callers_callees_and_paths(tmp_path):
    profile = tmp_path / "p.folded"
    profile.write_text("main;a;walk;walk;leaf 5\nmain;b;walk 3\nmain;c 2\n")
    found = profduel_json("peek", profile, "--function", "walk")
    rows = {key: [(r["name"], r["cost"]) for r in found[key]] for key in ("callers", "callees")}
    assert rows == {"callers": [("a", 5), ("b", 3)], "callees": [("leaf", 5)]}
    assert (found["cost"], found["total"], found["paths"][0]["name"]) == (8, 10, "main > a > walk")
    assert "no function matches" in profduel("peek", profile, "--function", "x", code=2).stderr


def test_peek_gives_lines_and_only_paths_over_a_time():
    words = ["peek", FIXTURES / "profiles" / "go-cpu.pb.gz", "--function", "mix"]
    found = profduel_json(*words, "--over", "100ms")
    assert sum(line["cost"] for line in found["lines"]) == found["cost"] == 730_000_000
    assert found["paths"] and profduel_json(*words, "--over", "1s")["paths"] == []
    assert "main.checksum" in profduel(*words).stdout
