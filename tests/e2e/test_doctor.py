"""`profduel doctor` finds each kind of problem, and says how to fix it."""

import json
import re

import pytest
from harness import PROFDUEL, free_port, profduel, run, started
from pull_request import PullRequest
from recordings import compile_c
from servers import gitea
from shop import Shop


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop")


def finding(report, topic):
    """The topic's first line, and its fix."""
    return re.search(rf"^\S+ +{topic} .*\n( +fix: .*)?", report, re.M)[0]


def test_a_sound_project_has_no_problem(shop):
    report = profduel("doctor", cwd=shop.path).stdout
    assert "PROBLEM" not in report
    assert "it answers the first requests" in finding(report, "request")
    assert "shop has names, files and lines" in finding(report, "symbols")
    assert shop.base[:10] in finding(report, "repository")
    assert "baseline put" in finding(report, "store")


def test_an_empty_folder_lacks_a_config_and_a_repository(tmp_path):
    report = profduel("doctor", cwd=tmp_path, code=2).stdout
    assert "fix: run 'profduel init'" in finding(report, "config")
    assert finding(report, "repository").startswith("PROBLEM")


@pytest.mark.parametrize(
    ("config", "topic", "words"),
    [
        ("budgett: 5s", "config", "budget"),
        ("build: exit 7", "build", "code 7"),
        ("run: echo usage", "start", "opened no port"),
        ("traffic: missing.har", "traffic", "missing.har"),
        ("run: perl server.pl", "sampler", "profiler:"),
        ("baseline: http://127.0.0.1:{port}/profiles", "store", "127.0.0.1"),
    ],
)
def test_a_bad_setting_is_a_problem_with_a_fix(shop, config, topic, words):
    shop.configure(config.format(port=free_port()))
    text = finding(profduel("doctor", cwd=shop.path, code=2).stdout, topic)
    assert text.startswith("PROBLEM")
    assert words in text
    assert "fix: " in text


def test_stripped_programs_and_processes_are_problems(shop, tmp_path):
    bare = compile_c(tmp_path / "bare", "-s")
    with started(bare, "spin", 60000) as target:
        for arguments in [bare], ["--pid", target.pid]:
            text = finding(profduel("doctor", *arguments, cwd=shop.path, code=2).stdout, "symbols")
            assert "bare is stripped" in text
            assert "fix: build it with -g" in text


def test_forbidden_perf_events_are_a_note_that_names_the_fallback(shop, tmp_path):
    without_perf = compile_c(tmp_path / "without_perf", source="without_perf.c")
    text = finding(run(without_perf, PROFDUEL, "doctor", cwd=shop.path).stdout, "sampler")
    assert re.match(r"note +sampler +ptrace.*\n +fix: ", text)


def test_a_ci_job_without_a_token_is_a_problem(shop):
    job = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_REPOSITORY": "acme/shop",
        "GITHUB_API_URL": f"http://127.0.0.1:{free_port()}",
    }
    text = finding(profduel("doctor", cwd=shop.path, env=job, code=2).stdout, "token")
    assert text.startswith("PROBLEM")
    assert "no token" in text


def test_a_real_forge_accepts_its_token_and_no_other(shop, tmp_path):
    with gitea.serve() as server:
        pull = PullRequest(server, shop)
        (tmp_path / "event.json").write_text(json.dumps(pull.event()))
        job = pull.variables() | {"GITHUB_EVENT_PATH": tmp_path / "event.json"}
        report = profduel("doctor", cwd=shop.path, env=job | {"GITHUB_TOKEN": server.token}).stdout
        refusal = profduel("doctor", cwd=shop.path, env=job | {"GITHUB_TOKEN": "x" * 40}, code=2)
    assert re.match(r"ok +token +Gitea", finding(report, "token"))
    assert shop.base[:10] in finding(report, "repository")
    assert server.token not in report
    assert "401" in finding(refusal.stdout, "token")


def test_a_deeply_nested_config_is_refused(tmp_path):
    (tmp_path / ".profduel.yml").write_text("[" * 100_000)
    assert "nested more than 32 deep" in profduel("doctor", cwd=tmp_path, code=2).stdout


def test_an_interpreter_beside_its_source_is_native_code(shop):
    shop.write("lua.c", "int main(void) { return 0; }\n")
    shop.write(".profduel.yml", "build: cc -g -o lua lua.c\nrun: ./lua\n")
    report = profduel("doctor", cwd=shop.path).stdout
    assert "lua has names, files and lines" in finding(report, "symbols")
