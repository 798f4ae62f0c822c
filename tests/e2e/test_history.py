"""`history` on made-up profiles, whose changes are known."""

import json

import pytest
from deployments import COSTS, Production, scaled, store, with_one_step
from frozen import assert_has_form_of
from harness import Repository, profduel, profduel_json

pytestmark = pytest.mark.sanitized


@pytest.fixture(scope="module")
def stepped(tmp_path_factory):
    return with_one_step(tmp_path_factory.mktemp("stepped"), {"main;serve;search;rank": "4b/f9"})


@pytest.fixture
def production(tmp_path):
    return Production(tmp_path)


def test_a_step_is_one_finding_with_its_size_deploy_and_commits(stepped):
    history = stepped.json(code=1)
    (change,) = history["changes"]
    assert (history["profiles"], history["deploys"], history["warnings"]) == (80, 20, [])
    assert (change["kind"], change["function"], change["commit"]) == ("step", "rank", stepped.first)
    assert change["low"] < 0.3 < change["high"] < 0.35
    # 1,200 more samples of 10 ms in 300 s, on a host and on one that is 30% slower.
    assert change["cores"] == pytest.approx(12 / 300 * 2.3, rel=0.1)
    ranked = [(commit["commit"], commit["edits"]) for commit in change["commits"]]
    assert ranked[:2] == [(stepped.culprit, "function"), (stepped.caller, "caller")]
    good = stepped.deployed[11]
    assert (
        change["bisect"] == f"profduel bisect --good {good} --bad {stepped.first} --function rank"
    )


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_report_names_the_function_and_the_commit(stepped, form):
    report = stepped.history("--format", form, code=1).stdout
    assert "1 new regression" in report.splitlines()[0]
    assert stepped.culprit[:7] in report and "profduel bisect --good" in report


def test_an_old_or_small_regression_does_not_fail(stepped):
    (change,) = stepped.json("--new-within", "1d")["changes"]
    assert change["regression"] and not change["new"]
    assert "no regression can be new" in stepped.json("--new-within", "1h")["warnings"][0]
    assert stepped.changes("--tolerance", "50%") == []
    assert stepped.changes("--since", "45h") == []


def test_traces_are_linked_by_a_template(stepped):
    history = stepped.json("--trace-url", 'https://t.example/?q={"id":"{trace_id}"}', code=1)
    assert_has_form_of(history, "history-1.json")
    assert history["changes"][0]["traces"] == ['https://t.example/?q={"id":"4b%2Ff9"}']
    history = stepped.json("--trace-url", "https://t.example/{span_id}", code=1)
    assert "no sample has the label 'span_id'" in history["warnings"][0]


def test_load_and_a_spike_that_went_away_are_no_change(production):
    production.deploy(times=8)
    production.deploy(scaled("price", 2), times=2)
    production.deploy(times=4)
    production.deploy(times=6, volume=2)
    assert production.changes() == []


def test_moved_and_renamed_cost_is_no_change(production):
    moved = {stack.replace("tokenize", "split_words"): cost for stack, cost in COSTS.items()}
    moved |= {"main;serve;checkout;price": 1000, "main;serve;checkout;price;add_tax": 2000}
    production.deploy(times=10)
    production.deploy(moved, times=10)
    assert production.changes() == []


def test_a_drift_a_new_cost_and_an_improvement_are_each_found(production):
    for deploy in range(24):
        costs = scaled("sign", 0.5 if deploy >= 6 else 1, scaled("price", 1.01**deploy))
        production.deploy(costs | {"main;serve;audit": 900} if deploy >= 18 else costs)
    found = {function: (kind, commit) for kind, function, commit in production.changes(code=1)}
    assert found.pop("price")[0] == "drift"
    deployed = production.deployed
    assert found == {"audit": ("step", deployed[18]), "sign": ("step", deployed[6])}


@pytest.mark.parametrize("library", ["encode", "encoding/json.Marshal"])
def test_a_small_rise_in_shared_callees_is_their_callers(production, library):
    callers = ["report", "other0", "other1"]
    costs = COSTS | {f"main;serve;{c};{f}": 500 for c in callers for f in ("query", library)}
    production.deploy(costs, times=12)
    first = production.deploy(scaled(";report", 1.08, costs), times=12)
    (change,) = production.json(code=1)["changes"]
    good, bad = (production.deployed.index(change[key]) for key in ("good", "bad"))
    assert change["function"] == "report" and good < production.deployed.index(first) <= bad


def test_kernel_time_that_wanders_hides_no_step(production):
    for deploy in range(20):
        kernel = {"[kernel]": production.random.uniform(5_000, 25_000)}
        production.deploy(scaled("price", 1.15 if deploy >= 12 else 1) | kernel)
    assert production.changes(code=1) == [("step", "price", production.deployed[12])]


def test_tiny_functions_hide_no_step_in_a_service_of_few(production):
    costs = {f"main;{name}": 5000 for name in ("price", "rank", "sign")}
    costs |= {"main;log": 20, "main;count": 20}
    production.deploy(costs, times=6)
    first = production.deploy(scaled("price", 1.08, costs), times=6)
    assert production.changes(code=1) == [("step", "price", first)]


def test_a_caller_that_asks_less_of_shared_callees_makes_no_other_look_slower(production):
    callers, callees = ("report", "search", "checkout"), range(6)
    costs = {f"main;serve;{c};encoding/json.step{n}": 1000 for c in callers for n in callees}
    costs |= {"main;serve;sign": 1000, "main;serve;price": 1000}
    production.deploy(costs, times=10)
    first = production.deploy(scaled(";report", 0.5, costs), times=10)
    assert production.changes() == [("step", "report", first)]


def test_a_library_is_named_only_where_it_rose_for_several_callers(production):
    costs = COSTS | {f"main;serve;other{number};fmt.Sprintf": 500 for number in range(4)}
    costs["main;serve;checkout;sign;crypto/sha256.block"] = 1000
    production.deploy(costs, times=6)
    production.deploy(scaled("fmt.", 2, scaled("crypto/", 2, costs)), times=6)
    assert [change[1] for change in production.changes(code=1)] == ["fmt.Sprintf", "sign"]


def test_a_constant_ranks_above_a_caller_and_a_lock_file_above_other_code(production):
    production.write("limits.h", "#define price_0 1\n#define rank_0 1\n")
    production.head = production.commit()
    production.deploy(times=6)
    for name, text in [
        ("limits.h", "#define price_0 2\n#define rank_0 1\n"),
        ("limits.h", "#define price_0 2\nstatic const int rank_0 = 2;\n"),
        ("go.mod", "module shop\n"),
    ]:
        production.write(name, text)
        production.commit()
    production.edit("search")
    production.deploy(scaled(";rank", 1.5), times=6)
    (change,) = production.json(code=1)["changes"]
    assert [(commit["edits"], commit["edited"]) for commit in change["commits"]] == [
        ("constant", "rank_0"),
        ("caller", "search"),
        ("packages", None),
        ("code", None),
    ]


def test_profiles_from_before_a_label_and_one_that_is_no_profile_are_left_out(production):
    production.deploy(times=33)
    labels = dict.fromkeys(COSTS, "a")
    production.deploy(times=5, labels=labels)
    first = production.deploy(scaled("price", 2), times=5, labels=labels)
    store(production.store, first, production.now, "web-3", b"\x00\x01 no profile")
    history = production.json("--where", "trace_id=a", code=1)
    assert [(c["function"], c["commit"]) for c in history["changes"]] == [("price", first)]
    assert (history["profiles"], history["where"]) == (40, "trace_id=a")
    assert "cannot be used" in history["warnings"][0]


def test_a_regression_that_was_rolled_back_is_gone(production):
    production.deploy(times=10)
    good = production.deployed[-1]
    production.deploy(scaled("price", 1.5), times=2)
    production.deploy(commit=good, times=2)
    history = production.json()
    assert (history["deploys"], history["changes"]) == (13, [])


def test_a_step_without_a_deploy_blames_no_commit(production):
    commit = production.deploy()
    production.deploy(commit=commit, times=8)
    production.deploy(scaled("price", 1.5), commit=commit, times=9)
    (change,) = production.json(code=1)["changes"]
    assert (change["function"], change["cause"]) == ("price", "unknown")
    assert "commits" not in change and "bisect" not in change


def test_too_few_samples_are_no_silent_pass(production):
    production.deploy({"main;work": 50, "main;rest": 50}, times=4)
    assert "only large changes can show" in production.json()["warnings"][0]


def test_folded_stacks_put_into_git_within_seconds_are_in_the_commits_order(tmp_path):
    project, commits = Repository(tmp_path / "project"), []
    for deploy in range(6):
        commits.append(project.commit())
        costs = scaled("sign", 2 if deploy >= 4 else 1)
        for instance in range(2):
            lines = [f"{stack} {cost + instance}\n" for stack, cost in costs.items()]
            (tmp_path / f"{instance}.folded").write_text("".join(lines))
        profduel("baseline", "put", *tmp_path.glob("*.folded"), cwd=project.path)
        if deploy == 0:
            assert "Inconclusive" in profduel("history", cwd=project.path, code=3).stdout
    (change,) = profduel_json("history", cwd=project.path, code=1)["changes"]
    assert (change["function"], change["commit"], change["cores"]) == ("sign", commits[4], None)
    assert change["change"] == pytest.approx(1, abs=0.02)


def test_a_damaged_profile_and_a_missing_clone_are_warnings(tmp_path):
    production = with_one_step(tmp_path)
    production.files[5].write_bytes(b"torn")
    elsewhere = Repository(tmp_path / "elsewhere").path
    flags = ("--store", production.store, "--service", "shop", "--out", tmp_path / "out")
    profduel("history", *flags, cwd=elsewhere, code=1)
    history = json.loads((tmp_path / "out" / "history.json").read_text())
    assert (history["profiles"], history["changes"][0]["commit"]) == (79, production.first)
    damaged, unranked = history["warnings"]
    assert "damaged" in damaged and "not ranked" in unranked


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--type", "heap"], "has no heap profiles"),
        (["--service", "blog"], "has no cpu profiles"),
        (["--where", "region=eu"], "no sample is left"),
        (["--rate-query", "up"], "go together"),
        (["--trace-url", "javascript:{id}"], "is not a URL"),
    ],
)
def test_bad_input_is_an_error(stepped, flags, words):
    assert words in stepped.history(*flags, code=2).stderr
