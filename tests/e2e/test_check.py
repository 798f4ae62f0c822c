"""The whole gate on the shop: verdicts, baselines, policy and saved runs."""

import json
import shlex

import pytest
from harness import FIXTURES, PROFDUEL, SOURCE, profduel, profduel_json, run
from shop import Shop, regressions, without_places

# Far above the noise of a loaded machine, so that a short budget settles it.
LENIENT = "budget: 3s\nresolution: 30%"


@pytest.fixture(scope="module")
def caught(tmp_path_factory):
    """One check of a planted regression, with an untracked file and a staged one lying about."""
    shop = Shop(tmp_path_factory.mktemp("caught") / "my shop é", "budget: 8s")
    shop.apply("query-in-loop")
    shop.write("notes.txt", "untracked")
    shop.write("staged.txt", "staged")
    shop.git("add", "staged.txt")
    shop.state_before = shop.state()
    shop.done = profduel("check", "--out", "out", "--format", "json", cwd=shop.path, code=1)
    shop.result = json.loads(shop.done.stdout)
    return shop


def test_a_regression_is_named_with_its_line_and_path(caught):
    finding = regressions(caught.result)[0]
    source = (caught.path / "src/report.c").read_text().splitlines()
    assert (finding["function"], finding["file"]) == ("run_report", "src/report.c")
    assert "run_report" in source[finding["line"] - 1] or "lowest" in source[finding["line"] - 1]
    assert 0 < finding["low"] < finding["change"] < finding["high"]
    assert finding["touched"]
    assert "serve_connection" in [step["function"] for step in finding["path"]]
    assert caught.result["design"] == "paired"
    assert caught.result["run"]["base"] == caught.base


def test_a_missing_baseline_is_said(caught):
    assert any("no production baseline" in warning for warning in caught.result["warnings"])


def test_the_repository_is_left_as_it_was(caught):
    assert caught.state(ignoring="out/") == caught.state_before


def test_out_keeps_the_result_reports_and_profiles(caught):
    out = caught.path / "out"
    assert json.loads((out / "result.json").read_text()) == caught.result
    assert "sqlite3_step(lowest)" in (out / "report.md").read_text()
    again = profduel_json(
        "compare", out / "cpu/base", out / "cpu/candidate", "--design", "paired", code=1
    )
    assert regressions(again)[0]["function"] == "run_report"


def test_the_repeat_command_gives_the_same_verdict(caught):
    assert caught.result["repeat"] == "profduel check --from out"
    again = profduel_json("check", "--from", "out", cwd=caught.path, code=1)
    assert again["findings"] == caught.result["findings"]


def test_a_harmless_change_passes_and_the_base_build_is_cached(tmp_path):
    shop = Shop(
        tmp_path / "shop", f"{LENIENT}\nbuild: echo $PROFDUEL_SIDE >> {tmp_path}/builds; make"
    )
    shop.apply("refactored")
    for _ in range(2):
        result = profduel_json("check", cwd=shop.path)
    assert result["verdict"] == "pass"
    assert not any("SAME FILES" in warning for warning in result["warnings"])
    assert (tmp_path / "builds").read_text().split() == ["candidate", "base", "candidate"]
    assert result["run"]["traffic"]["sent"] == 60

    profduel("check", cwd=shop.path, env={"CFLAGS": "-O1"})
    assert (tmp_path / "builds").read_text().split()[3:] == ["candidate", "base"]


def test_a_change_cannot_loosen_its_own_gate(tmp_path):
    shop = Shop(tmp_path, "budget: 5s")
    shop.apply("verify-300")
    shop.configure("warn_only: true")
    shop.git("mv", ".profduel.yml", ".profduel.yaml")
    shop.write("perf/traffic.har", "")
    shop.commit()
    result = profduel_json("check", cwd=shop.path, code=1)
    assert result["run"]["ignored_settings"] == ["warn_only", "perf/traffic.har"]

    shop.git("checkout", "main", "--", "perf")
    result = profduel_json("check", "--policy-from", "candidate", cwd=shop.path, code=0)
    assert (result["verdict"], result["warn_only"]) == ("regression", True)


def test_a_trailer_accepts_the_cost(tmp_path):
    shop = Shop(tmp_path / "shop", "budget: 3s")
    shop.apply("verify-300", "Profduel-Accept: verify_token +500% stronger tokens")
    out = tmp_path / "out"
    result = profduel_json("check", "--out", out, cwd=shop.path, code=(0, 3))
    accepted = [finding for finding in result["findings"] if finding["kind"] == "accepted"]
    assert [(f["function"], f["reason"]) for f in accepted] == [("verify_token", "stronger tokens")]

    manifest = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(manifest | {"accepts": []}))
    unaccepted = profduel_json("check", "--from", out, cwd=tmp_path, code=1)
    assert regressions(unaccepted)[0]["function"] == "verify_token"


def test_policy_flags_are_kept_in_the_recording_and_the_repeat_command(tmp_path):
    shop = Shop(tmp_path / "shop", "budget: 3s")
    shop.apply("verify-300")
    flags = ["--warn-only", "--tolerance-for", "no such *=5%"]
    result = profduel_json("check", "--out", "out", *flags, cwd=shop.path)
    assert (result["verdict"], result["warn_only"]) == ("regression", True)
    assert shlex.split(result["repeat"]) == [
        *["profduel", "check", "--from", "out"],
        *flags[1:],
        flags[0],
    ]
    assert profduel_json("check", "--from", shop.path / "out", cwd=tmp_path)["warn_only"]


def test_the_result_is_the_same_without_the_repository(caught, tmp_path):
    away = profduel_json("check", "--from", caught.path / "out", cwd=tmp_path, code=1)
    assert without_places(away) == without_places(caught.result)


def test_an_accepted_route_is_left_out_on_both_sides(tmp_path):
    shop = Shop(tmp_path, LENIENT)
    shop.apply("query-in-loop", "Profduel-Accept: GET /report lowest prices")
    result = profduel_json("check", cwd=shop.path)
    assert result["run"]["traffic"]["sent"] == 54


def test_shards_merge_into_one_verdict(tmp_path):
    shop = Shop(tmp_path / "shop", "budget: 2s")
    shop.apply("verify-300")
    shards = [tmp_path / name for name in "ab"]
    for shard in shards:
        assert profduel("check", "--shard", "--out", shard, cwd=shop.path).stdout == ""
    rounds = sum(len(list((shard / "cpu/base").iterdir())) for shard in shards)
    result = profduel_json(
        "check", "--from", *shards, "--out", tmp_path / "all", cwd=tmp_path, code=1
    )
    assert regressions(result)[0]["function"] == "verify_token"
    assert result["run"]["rounds"] == result["replicates"]["baseline"] == rounds
    assert (tmp_path / "all/report.html").exists()

    assert "count twice" in profduel("check", "--from", shards[0], shards[0], code=2).stderr
    other = FIXTURES / "recording-1"
    assert "differ in their" in profduel("check", "--from", shards[0], other, code=2).stderr


def test_a_change_outside_the_paths_passes_at_once(tmp_path):
    shop = Shop(tmp_path, "paths: [src, '*.mk']\nbuild: exit 1")
    shop.write("docs/readme.md", "words")
    shop.commit()
    assert "none of the configured paths" in profduel_json("check", cwd=shop.path)["skipped"]
    shop.apply("relinked")
    assert "build failed" in profduel("check", cwd=shop.path, code=2).stderr


def test_a_misspelt_path_does_not_let_every_change_pass(tmp_path):
    shop = Shop(tmp_path, "paths: [scr/*.c]\nbuild: exit 1")
    shop.apply("verify-300")
    assert "build failed" in profduel("check", cwd=shop.path, code=2).stderr


def test_production_decides_without_a_base_build(tmp_path):
    shop = Shop(tmp_path / "shop", "budget: 3s")
    stderr = profduel("check", "--no-base-build", cwd=shop.path, code=2).stderr
    assert "needs a production baseline" in stderr

    profduel("check", "--shard", "--out", tmp_path / "deployed", cwd=shop.path)
    profduel("baseline", "put", *(tmp_path / "deployed/cpu/base").iterdir(), cwd=shop.path)
    later = shop.commit("Not deployed yet")
    shop.apply("verify-300")
    result = profduel_json("check", "--no-base-build", "--base", later, cwd=shop.path, code=1)
    assert result["design"] == "across"
    assert regressions(result)[0]["function"] == "verify_token"
    assert (result["production"]["commit"], result["production"]["behind"]) == (shop.base, 1)


def test_calibration_tells_what_each_budget_would_detect(tmp_path):
    shop = Shop(tmp_path, "budget: 3s")
    shop.apply("verify-300")
    result = profduel_json("check", "--calibrate", cwd=shop.path)
    detectable = [budget["detectable"] for budget in result["calibration"]["budgets"]]
    assert detectable == sorted(detectable, reverse=True) and detectable[-1] > 0
    assert result["calibration"]["noise"] > 0 and result["calibration"]["resolution"] > 0
    saved = result["repeat"].split()[-1]
    stderr = profduel("check", "--post", "--from", saved, cwd=shop.path, code=2).stderr
    assert "is a calibration" in stderr
    assert "verify_token" not in [finding["function"] for finding in regressions(result)]


def test_added_system_calls_fail_the_gate_without_root(open_path):
    shop = Shop(open_path / "shop", "budget: 5s")
    shop.apply("system-calls")
    result = shop.check_unprivileged(open_path)
    assert result["total"]["low"] > 0.1


def test_the_demo_catches_its_regression(tmp_path):
    done = run(SOURCE / "scripts/demo", tmp_path, env={"PROFDUEL_BINARY": PROFDUEL})
    assert "run_report" in done.stdout and "src/report.c:" in done.stdout
    production = json.loads((tmp_path / "result.json").read_text())["production"]
    assert production["behind"] == 0 and production["coverage"] > 0.8


def test_a_config_and_a_capture_that_are_links_come_from_the_base(tmp_path):
    shop = Shop(tmp_path, "budget: 1s\npaths: [src]\ntraffic: current.har")
    (tmp_path / ".profduel.yml").rename(tmp_path / "perf/gate.yml")
    (tmp_path / ".profduel.yml").symlink_to("perf/gate.yml")
    (tmp_path / "current.har").symlink_to("perf/traffic.har")
    base = shop.commit("Link them")
    shop.replace("perf/gate.yml", "budget: 1s", "budget: 2s")
    shop.write("perf/traffic.har", "no capture")
    result = profduel_json("check", "--base", base, cwd=tmp_path, code=(0, 1, 3))
    assert "skipped" not in result and result["run"]["ignored_settings"] == [
        "budget",
        "current.har",
    ]
