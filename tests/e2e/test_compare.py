"""`profduel compare`: recorded rounds with known answers, weak data, and the policy."""

import json
import shlex
import tarfile

import pytest
from harness import FIXTURES, profduel, profduel_json

CODES = {"pass": 0, "regression": 1, "inconclusive": 3}
SERVICE = {f"main;serve;work{number}": 300 + 70 * number for number in range(12)} | {
    "main;serve;parse": 1000
}


@pytest.fixture(scope="module")
def rounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rounds")
    for archive in (FIXTURES / "rounds").glob("*.tar.xz"):
        with tarfile.open(archive) as tar:
            tar.extractall(folder / archive.name.removesuffix(".tar.xz"))
    return folder


def compare(*arguments, verdict, **options):
    result = profduel_json("compare", *arguments, **({"code": CODES[verdict]} | options))
    assert result["verdict"] == verdict
    return result


def paired(folder):
    return folder / "base", folder / "candidate", "--design", "paired"


def named(result, kind):
    return [finding["function"] for finding in result["findings"] if finding["kind"] == kind]


def side(folder, stacks, copies=1):
    folder.mkdir(parents=True)
    for number in range(copies):
        (folder / f"{number}.folded").write_text(
            "".join(f"{stack} {value}\n" for stack, value in stacks.items())
        )
    return folder


@pytest.mark.parametrize(
    ("baseline", "candidate", "design", "verdict", "blamed"),
    [
        ("same-noisy", "same-noisy", "paired", "pass", []),
        ("faster", "faster", "paired", "pass", []),
        ("same-whole-rounds-pinned", "same-whole-rounds-pinned", "paired", "inconclusive", []),
        ("inlined-tail-call", "inlined-tail-call", "paired", "inconclusive", []),
        ("etag-100", "etag-100", "paired", "regression", ["etag_of"]),
        ("refactored-report-20", "refactored-report-20", "paired", "regression", ["run_report"]),
        ("go-report-30", "go-report-30", "paired", "regression", ["main.run_report"]),
        ("service-2", "service-2", "paired", "regression", [None]),
        ("faster", "faster", "independent", "pass", []),
        ("verify-100", "verify-100", "independent", "regression", ["verify_token"]),
        ("same-noisy", "same-whole-rounds-pinned", "across", "pass", []),
        ("same-whole-rounds-pinned", "verify-100", "across", "regression", ["verify_token"]),
    ],
)
def test_recorded_changes_get_their_verdict_and_cause(
    rounds, baseline, candidate, design, verdict, blamed
):
    result = compare(
        rounds / baseline / "base",
        rounds / candidate / "candidate",
        "--design",
        design,
        verdict=verdict,
    )
    assert named(result, "regression") == blamed
    assert (result["total"] is None) == (design != "paired")
    assert result["detectable"] > 0


@pytest.mark.parametrize("design", ["independent", "across"])
@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [("same-whole-rounds-pinned", "same-noisy"), ("refactored-report-20", "same-noisy")],
)
def test_one_build_recorded_under_other_conditions_is_no_regression(
    rounds, baseline, candidate, design
):
    sides = rounds / baseline / "base", rounds / candidate / "candidate"
    result = profduel_json("compare", *sides, "--design", design, code=(0, 3))
    assert named(result, "regression") == []


@pytest.mark.parametrize("design", ["independent", "across"])
@pytest.mark.parametrize("baseline", ["faster", "same-noisy", "same-whole-rounds-pinned"])
def test_one_long_profile_a_side_finds_a_doubled_function(rounds, tmp_path, baseline, design):
    sides = {
        tmp_path / "a.folded": rounds / baseline / "base",
        tmp_path / "b.folded": rounds / "verify-100" / "candidate",
    }
    for merged, folder in sides.items():
        merged.write_text("".join(file.read_text() for file in sorted(folder.iterdir())))
    result = compare(*sides, "--design", design, verdict="regression")
    assert named(result, "regression") == ["verify_token"]


def test_a_finding_carries_its_evidence(rounds):
    result = compare(*paired(rounds / "refactored-report-20"), verdict="regression")
    finding = result["findings"][0]
    assert finding["low"] < 0.165 < finding["high"]
    assert result["total"]["low"] < 0.026 < result["total"]["high"]
    assert [frame["function"] for frame in finding["path"]][-3:] == ["serve", "route", "run_report"]
    assert finding["callees"][0]["function"] == "sqlite3VdbeExec"
    assert len(finding["rounds"]["candidate"]) == 40
    moves = {(f["moved_from"], f["function"]) for f in result["findings"] if f["kind"] == "moved"}
    assert moves == {
        ("verify_token", "check_token"),
        ("rank_results", "search"),
        ("get_item", "route"),
    }


def test_an_inconclusive_run_says_how_much_more_would_do_and_can_be_mapped(rounds):
    noisy = paired(rounds / "same-whole-rounds-pinned")
    assert 2 < compare(*noisy, verdict="inconclusive")["more_data"] < 20
    compare(*noisy, "--inconclusive", "pass", verdict="inconclusive", code=0)
    compare(*noisy, "--inconclusive", "fail", verdict="inconclusive", code=1)
    compare(*noisy, "--resolution", "10%", verdict="pass")


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [
        (["--tolerance-for", "etag_*=200%"], "pass"),
        (["--tolerance-for", "etag_*=20%"], "regression"),
        (["--tolerance", "200%"], "pass"),
        (["--floor", "1%"], "pass"),
        (["--ignore", "etag_of"], "pass"),
        (["--accept", "etag_of +120% stronger hash"], "pass"),
        (["--accept", "etag_of +20% stronger hash"], "regression"),
        (["--accept", "total +5% everything"], "regression"),
    ],
)
def test_the_policy_decides(rounds, flags, verdict):
    compare(*paired(rounds / "etag-100"), *flags, verdict=verdict)


def test_accepted_cost_is_shown_and_taken_off_the_total(rounds):
    accepts = ["verify_token +110% stronger hash", "no_such +5% typo", "verify_token a bit"]
    result = compare(
        *paired(rounds / "verify-100"), *(f"--accept={text}" for text in accepts), verdict="pass"
    )
    assert [(f["kind"], f["reason"]) for f in result["findings"]] == [("accepted", "stronger hash")]
    assert [[text in warning for text in accepts] for warning in result["warnings"]] == [
        [False, False, True],
        [False, True, False],
    ]
    compare(*paired(rounds / "service-2"), "--accept", "total +2% retries", verdict="pass")


def test_flags_override_the_nearest_config(rounds, tmp_path):
    (tmp_path / ".profduel.yml").write_text('warn_only: true\ntolerances:\n  "etag_*": 200%\n')
    sides = paired(rounds / "etag-100")
    compare(*sides, verdict="pass", cwd=tmp_path)
    result = compare(
        *sides, "--tolerance-for", "etag_of=5%", verdict="regression", code=0, cwd=tmp_path
    )
    assert result["warn_only"]


def test_a_saved_result_names_the_command_that_repeats_it(rounds, tmp_path):
    profduel(
        "compare",
        *paired(rounds / "etag-100"),
        "--accept",
        "etag_of +120% it's fine",
        "--out",
        tmp_path,
    )
    saved = json.loads((tmp_path / "result.json").read_text())
    assert profduel_json(*shlex.split(saved["repeat"])[1:]) == saved


@pytest.mark.parametrize("design", ["paired", "independent", "across"])
@pytest.mark.parametrize("copies", [(1, 1), (6, 6), (1, 6), (6, 2)])
def test_thin_or_identical_data_finds_a_doubling_and_nothing_else(tmp_path, design, copies):
    baseline = side(tmp_path / "a", SERVICE, copies[0])
    doubled = side(tmp_path / "b", SERVICE | {"main;serve;parse": 2000}, copies[1])
    nudged = side(tmp_path / "c", SERVICE | {"main;serve;parse": 1040}, copies[1])
    assert named(
        compare(baseline, doubled, "--design", design, verdict="regression"), "regression"
    ) == ["parse"]
    assert (
        profduel_json("compare", baseline, nudged, "--design", design, code=(0, 3))["findings"]
        == []
    )


def test_another_rate_or_duration_is_no_change(tmp_path):
    longer = {stack: 50 * value for stack, value in SERVICE.items()}
    result = compare(side(tmp_path / "a", SERVICE), side(tmp_path / "b", longer), verdict="pass")
    assert result["findings"] == []
    assert any("everything alike" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("baseline", "candidate", "words"),
    [
        ({"main;a": 3, "main;b": 2}, {"main;a": 2, "main;b": 7}, "cannot rule out"),
        ({"main;a": 1}, {"main;a": 1}, "cannot rule out"),
        (SERVICE | {"0x4010": 90000}, SERVICE | {"0x4020": 90000}, "no name"),
        (SERVICE, {f"start;job{number}": 900 for number in range(9)}, "too few functions"),
    ],
)
def test_weak_data_says_what_is_missing(tmp_path, baseline, candidate, words):
    result = compare(
        side(tmp_path / "a", baseline), side(tmp_path / "b", candidate), verdict="inconclusive"
    )
    assert words in result["reason"]


def test_the_windows_of_one_process_are_one_replicate(tmp_path):
    for name in "a", "b":
        for process in range(3):
            side(tmp_path / name / str(process), SERVICE, copies=10)
    result = compare(tmp_path / "a", tmp_path / "b", "--design", "paired", verdict="inconclusive")
    assert result["replicates"] == {"baseline": 3, "candidate": 3}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--tolerance", "3"], "--tolerance"),
        (["--resolution", "0%"], "--resolution"),
        (["--design", "pairs"], "paired, independent, across"),
        (["--focus", "nothing"], "no data"),
        (["--accept", "GET /items +5% more"], "route"),
    ],
)
def test_bad_input_is_an_error(tmp_path, flags, words):
    folder = side(tmp_path / "a", SERVICE)
    assert words in profduel("compare", folder, folder, *flags, code=2).stderr
