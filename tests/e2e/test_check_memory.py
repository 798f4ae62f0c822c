"""Allocations, leaks and waiting, each named by function and reported as the right kind."""

import pytest
from harness import FIXTURES, profduel, profduel_json, require, require_go, run
from shop import Shop, regressions

GO = FIXTURES / "services/go"


def blamed(shop, change):
    """The type of each regression that names a function, with the finding."""
    shop.apply(change)
    result = profduel_json("check", cwd=shop.path, code=1)
    named = [finding for finding in regressions(result) if finding["function"]]
    return {finding["type"]: finding for finding in reversed(named)}


def assert_cache_is_no_leak(shop):
    """Holding more may fail. The growth must be measured, and leave no leak open."""
    shop.apply("bounded-cache")
    result = profduel_json("check", cwd=shop.path, code=(0, 1, 3))
    assert [measure["type"] for measure in result["measures"][:2]] == ["heap", "leak"]
    assert min(result["replicates"].values()) >= 5
    assert "leak" not in (result["reason"] or "") and "warming up" not in (result["reason"] or "")
    grown = [f for f in result["findings"] if f["type"] == "leak" and f["kind"] != "improvement"]
    assert [f for f in grown if f["kind"] == "regression" or f.get("confirmable")] == []


def c_shop(path, measure):
    return Shop(path, f"budget: 8s\nmeasure: [{measure}]")


def go_shop(path, measure, more=""):
    require("go")
    budget = "" if "budget" in more else "budget: 8s\n"
    return Shop(path, f"{budget}measure: [{measure}]\n{more}", source=GO)


def test_churn_in_c_is_no_leak(tmp_path):
    found = blamed(c_shop(tmp_path, "alloc, heap"), "churn")
    assert found["alloc"]["function"] == "get_item"
    assert "leak" not in found


def test_a_leak_in_c_is_given_in_bytes_per_request(tmp_path):
    leak = blamed(c_shop(tmp_path, "heap"), "leak")["leak"]
    assert leak["function"] == "route_request"
    assert "still growing after" in leak["reason"]
    assert 40 < leak["candidate"] - leak["baseline"] < 200


def test_a_bounded_cache_in_c_is_no_leak(tmp_path):
    assert_cache_is_no_leak(c_shop(tmp_path, "heap"))


def test_churn_in_go_is_no_leak(tmp_path):
    require_go(20, "with Go 1.19 too few rounds fit into this budget")
    found = blamed(go_shop(tmp_path, "alloc, heap", "budget: 14s"), "churn")
    assert found["alloc"]["function"] == "main.renderArticle"
    assert "leak" not in found


def test_a_leak_in_go_is_given_in_bytes_per_request(tmp_path):
    require_go(20, "with Go 1.19 too few rounds fit into this budget")
    leak = blamed(go_shop(tmp_path, "heap"), "leak")["leak"]
    assert leak["function"] == "main.audit"
    assert 40 < leak["candidate"] - leak["baseline"] < 200


def test_a_bounded_cache_in_go_is_no_leak(tmp_path):
    assert_cache_is_no_leak(go_shop(tmp_path, "heap"))


def test_leaked_goroutines_are_named(tmp_path):
    leak = blamed(go_shop(tmp_path, "waiting"), "goroutine-leak")["goroutine_leak"]
    assert leak["function"] == "main.reportUsage"
    assert leak["candidate"] == pytest.approx(0.01, rel=0.3)


def test_a_sleep_in_go_is_named(tmp_path):
    found = blamed(go_shop(tmp_path, "waiting", "budget: 20s"), "sleep")
    assert found["waiting"]["function"] == "main.buildFeed"


@pytest.mark.parametrize("is_privileged", [True, False])
def test_waits_in_handlers_are_named_and_an_idle_pool_is_not(open_path, is_privileged):
    shop = Shop(open_path / "pool", "budget: 4s\nmeasure: [waiting]", FIXTURES / "memory/pool")
    shop.apply("waits")
    result = (
        profduel_json("check", cwd=shop.path, code=1)
        if is_privileged
        else shop.check_unprivileged(open_path)
    )
    named = {found["function"] for found in regressions(result) if found["type"] == "waiting"}
    assert {"await_quota", "ask_sidecar"} <= named
    cost = {row["function"]: row["inclusive"]["candidate"] for row in result["functions"]}
    assert cost.get("take_job", 0) + cost.get("dispatch", 0) < cost["await_quota"] / 4


def test_the_tenant_that_pays_is_named(tmp_path):
    shop = go_shop(tmp_path, "cpu", "budget: 15s\nby: tenant")
    found = blamed(shop, "one-tenant")
    assert found["cpu"]["function"] == "main.rankArticles"
    assert [label["value"] for label in found["cpu"]["labels"]] == ["globex"]


def build_workload(folder, *flags):
    source = FIXTURES / "memory/allocations.cpp"
    run("c++", "-O1", "-g", "-pthread", source, "-o", folder / "allocations", *flags)
    return folder / "allocations"


@pytest.mark.parametrize("flags", [[], ["-ljemalloc"]])
def test_sampled_totals_are_within_five_percent_of_the_exact_ones(tmp_path, flags):
    require(*(["jeprof"] if flags else []))
    out = tmp_path / "alloc.pb.gz"
    done = profduel("record", "--type", "alloc", "-o", out, "--", build_workload(tmp_path, *flags))
    exact = [line.split() for line in done.stdout.splitlines()]
    assert len(exact) == 7
    for column, kind in (1, "alloc_objects"), (2, "alloc_space"):
        top = profduel_json("top", out, "--type", kind, "--limit", "0")
        totals = {
            function["name"].split("(")[0]: function["total"] for function in top["functions"]
        }
        for row in exact:
            assert totals[row[0]] == pytest.approx(int(row[column]), rel=0.05), (row[0], kind)


def test_only_what_is_not_freed_is_held(tmp_path):
    out = tmp_path / "heap.pb.gz"
    profduel("record", "--type", "heap", "-o", out, "--", build_workload(tmp_path))
    top = profduel_json("top", out, "--type", "heap")
    assert top["functions"][0]["name"].startswith("keep_some")
    assert top["total"] == pytest.approx(200_000_000, rel=0.1)


def test_a_static_binary_is_said_not_to_load_the_shim(tmp_path):
    program = build_workload(tmp_path, "-static")
    done = profduel("record", "--type", "alloc", "-o", tmp_path / "p", "--", program, code=2)
    assert "static binary" in done.stderr


def test_nodes_heap_is_given_in_bytes(tmp_path):
    require("node")
    script = "function hoard() { return Array.from({length: 2000}, () => Array(1000).fill(0.5)) }"
    command = ["node", "-e", f"{script}; globalThis.kept = hoard()"]
    profduel("record", "--type", "heap", "-o", tmp_path / "p", "--", *command)
    assert 8e6 < profduel_json("top", tmp_path / "p")["total"] < 40e6


def test_jemallocs_own_dump_is_named_as_the_hint_says(tmp_path):
    require("jeprof")
    program = build_workload(tmp_path, "-ljemalloc")
    run(program, cwd=tmp_path, env={"MALLOC_CONF": "prof:true,prof_final:true"})
    dump = max(tmp_path.glob("*.heap"), key=lambda path: path.stat().st_mtime)
    hint = profduel("top", dump).stderr.split("name them with: ")[1].splitlines()[0]
    command = hint.replace("PROGRAM", str(program)).replace("NAMED_FILE", "named")
    run("sh", "-c", command.replace("FILE", dump.name), cwd=tmp_path)
    top = profduel_json("top", tmp_path / "named", "--limit", "0")
    assert any(function["name"].startswith("keep_some") for function in top["functions"])
