"""`post` against mocks of GitHub and GitLab, for what a real Gitea cannot show."""

import json
import re
import time

import pytest
from harness import free_port, profduel
from servers import mock_forge
from servers.mock_forge import HEAD, STRANGER, TOKEN

HOSTILE_NAMES = [
    "x\n/close\r/merge",
    "x\n::error::forged\n  ::stop-commands::a ##[error]forged",
    "`` ` <script>alert(1)</script> @everyone ![a](http://127.0.0.1/a)",
    "x\n<!-- profduel service=other run=999999 started=0 head= -->\n",
    "100%0A, a:b | \u202e\x1b[31m",
    "\N{SNOWMAN}" * 300,
]


def finding(function="run_report", file="src/report.c"):
    lines = [
        {"kind": " ", "old": 40, "new": 40, "text": "{", "after": 900},
        {"kind": "+", "new": 41, "text": f"    {function}(1);", "after": 10},
        {"kind": "+", "new": 42, "text": f"    {function}(2);", "after": 500},
    ]
    return {
        **{"kind": "regression", "function": function, "type": "cpu", "measure": "self"},
        **{"change": 0.2, "low": 0.17, "high": 0.23},
        **{"file": file, "line": 40, "in_repository": True},
        "hunks": [{"file": file, "lines": lines}],
    }


def result(verdict="regression", **more):
    findings = [finding()] if verdict == "regression" else []
    required = {"schema": 1, "verdict": verdict, "design": "paired", "findings": findings}
    return required | {"service": "shop", "started": 1000} | more


@pytest.fixture
def post(tmp_path):
    def call(env, document=None, config="", **options):
        (tmp_path / "result.json").write_text(json.dumps(document or result()))
        (tmp_path / ".profduel.yml").write_text(config or "service: shop")
        done = profduel("post", tmp_path, env=env, cwd=tmp_path, **options)
        assert done.stdout == "" and TOKEN not in done.stderr
        return done

    return call


@pytest.fixture
def github():
    with mock_forge.serve(mock_forge.GitHub()) as forge:
        yield forge


@pytest.fixture
def gitlab():
    with mock_forge.serve(mock_forge.GitLab()) as forge:
        yield forge


@pytest.fixture
def job(github, tmp_path):
    return github.environment(tmp_path)


def commands_in(log):
    """The lines that GitHub's runner would act on."""
    return [line for line in re.split(r"[\r\n]", log) if re.search(r"^\s*::|##\[", line)]


def test_a_regression_gets_comment_status_annotation_summary_and_outputs(
    github, job, post, tmp_path
):
    done = post(job)
    (comment,), (status,) = github.comments, github.statuses
    assert "`run_report`" in comment["body"].splitlines()[0]
    assert f"{github.url}/acme/shop/blob/{HEAD}/src/report.c#L40" in comment["body"]
    assert (status["commit"], status["state"]) == (HEAD, "failure")
    assert status["context"] == "profduel/shop"
    assert status["target_url"] == f"{github.url}/acme/shop/actions/runs/100"
    (command,) = commands_in(done.stderr)
    assert command.startswith("::error file=src/report.c,line=40,") and "20%25" in command
    assert "`run_report`" in (tmp_path / "summary.md").read_text()
    assert "verdict=regression" in (tmp_path / "outputs").read_text().splitlines()


@pytest.mark.parametrize("user_type", ["Bot", "User"])
def test_finds_its_comment_on_the_third_page_behind_a_pasted_marker(github, job, post, user_type):
    github.me["type"] = user_type
    post(job)
    own = github.comments.pop()
    pasted = own["body"]
    for _ in range(250):
        github.add_comment(pasted, STRANGER)
    github.comments.append(own)
    post(job, result("pass"))
    assert [comment["body"] for comment in github.comments[:-1]] == [pasted] * 250
    assert github.comments[-1] is own and "run_report" not in own["body"]


def test_the_token_does_not_follow_a_link_to_another_host(github, job, post):
    with mock_forge.serve(mock_forge.GitHub()) as other:
        github.link_origin = other.url
        for _ in range(101):
            github.add_comment("Looks good", STRANGER)
        post(job)
        post(job)
    assert other.requests == [] and len(github.comments) == 102


def test_each_service_has_its_own_comment(github, job, post):
    for service in "shop", "shop two -->", "shop", "shop two -->":
        post(job, result(service=service))
    assert [comment["body"].splitlines()[-1].count("-->") for comment in github.comments] == [1, 1]


@pytest.mark.parametrize(("run_id", "started"), [(99, 2000), (100, 999)])
def test_an_older_run_overwrites_neither_comment_nor_status(github, job, post, run_id, started):
    post(job)
    post(job | {"GITHUB_RUN_ID": run_id}, result("pass", started=started))
    assert "run_report" in github.comments[0]["body"]
    assert [status["state"] for status in github.statuses] == ["failure"]


def test_an_older_run_still_sets_the_status_of_its_own_commit(github, job, post, tmp_path):
    post(job)
    event = {"pull_request": {"number": 7, "head": {"sha": "d" * 40}}}
    post(github.environment(tmp_path, event=event, GITHUB_RUN_ID=99), result("pass"))
    assert "run_report" in github.comments[0]["body"]
    assert github.statuses[-1]["commit"] == "d" * 40


@pytest.mark.parametrize(
    ("passed", "config"),
    [(result("pass"), "quiet_on_pass: true"), (result("pass", skipped="no path changed"), "")],
)
def test_a_quiet_pass_sets_the_status_and_only_corrects_a_comment(
    github, job, post, passed, config
):
    post(job, passed, config)
    assert github.comments == [] and github.statuses[0]["state"] == "success"
    post(job, result(), config)
    post(job, passed, config)
    assert len(github.comments) == 1 and "run_report" not in github.comments[0]["body"]


@pytest.mark.parametrize(
    ("document", "state"),
    [
        (result("inconclusive", exit_code=3), "success"),
        (result("inconclusive", exit_code=1), "failure"),
        (result(exit_code=0, warn_only=True), "success"),
    ],
)
def test_the_status_follows_the_exit_code(github, job, post, document, state):
    assert "::error" not in post(job, document).stderr
    assert github.statuses[0]["state"] == state


def test_a_forks_403_leaves_summary_and_annotation_and_names_the_way_out(
    github, job, post, tmp_path
):
    github.fail("POST", "", 403, "Resource not accessible by integration", times=99)
    done = post(job, code=2)
    assert "403" in done.stderr and "workflow_run" in done.stderr
    assert len(github.sent("POST", "/comments")) == 1
    assert commands_in(done.stderr) and "run_report" in (tmp_path / "summary.md").read_text()


def test_a_429_is_waited_out(github, job, post):
    github.fail("POST", "/comments", 429, headers={"Retry-After": 1})
    post(job)
    refused, accepted = github.sent("POST", "/comments")
    assert accepted.time >= refused.time + 1 and len(github.comments) == 1


def test_a_used_up_quota_is_waited_out(github, job, post):
    reset = int(time.time()) + 2
    limit = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": reset}
    github.fail("POST", "/comments", 403, "API rate limit exceeded", limit)
    post(job)
    assert github.sent("POST", "/comments")[1].time >= reset


def test_a_limit_longer_than_the_patience_ends_all_calls(github, job, post):
    github.fail("POST", "/comments", 403, "You have exceeded a secondary rate limit")
    done = post(job, config="rate_limit_wait: 59s", code=2)
    assert "rate limit" in done.stderr
    assert github.sent("POST", "") == [github.requests[-1]]


@pytest.mark.parametrize("late", [False, True])
def test_a_502_to_the_new_comment_leaves_exactly_one(github, job, post, late):
    github.fail("POST", "/comments", 502, late=late)
    github.fail("GET", "/comments", 503)
    post(job)
    assert len(github.comments) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"GITHUB_TOKEN": ""}, "no token"),
        ({"GITHUB_API_URL": ""}, "does not name"),
        ({"GITHUB_EVENT_PATH": "missing.json"}, "GITHUB_EVENT_PATH"),
        ({"GITHUB_ACTIONS": "", "GITHUB_REPOSITORY": ""}, "no job of"),
    ],
)
def test_a_missing_piece_of_the_environment_is_named(github, job, post, change, words):
    assert words in post(job | change, code=2).stderr
    assert github.requests == []


def test_a_forge_that_is_down_still_leaves_the_summary(job, post, tmp_path):
    done = post(job | {"GITHUB_API_URL": f"http://127.0.0.1:{free_port()}"}, code=2)
    assert "no answer" in done.stderr and "run_report" in (tmp_path / "summary.md").read_text()


def test_a_report_of_100000_characters_loses_rows_and_keeps_the_verdict(
    github, job, post, tmp_path
):
    findings = [finding(f"handler_{number}_{'x' * 80}") for number in range(400)]
    done = post(job, result(findings=findings))
    whole = (tmp_path / "summary.md").read_text()
    body = github.comments[0]["body"]
    assert len(whole) > 100_000 and 30_000 < len(body) <= 65_536
    assert body.splitlines()[0] == whole.splitlines()[0]
    assert len(commands_in(done.stderr)) == 10


def test_hostile_names_stay_text_on_github(github, job, post, tmp_path):
    hostile = result(findings=[finding(name, name) for name in HOSTILE_NAMES[::-1]])
    commands = commands_in(post(job, hostile).stderr)
    assert len(commands) == len(HOSTILE_NAMES)
    for command in commands:
        assert re.match(r"::error file=[^,:]*,line=40,title=profduel::", command)
        assert not re.search(r"%0A|##\[|\x1b", command)
    post(job, hostile, "annotations: review")
    post(job, result(service="other"))
    assert len(github.comments) == 2
    for comment in github.comments[0], *github.line_comments:
        prose = re.sub(r"(`+).*?(?<!`)\1(?!`)", "", comment["body"], flags=re.S)
        assert not re.search(r"<script|@everyone|!\[a\]", prose)
    names = {line.split("=")[0] for line in (tmp_path / "outputs").read_text().splitlines()}
    assert names == {"verdict", "headline"}


def test_review_comments_go_on_the_costliest_added_line_once(github, job, post):
    for change in 0.2, 0.3:
        again = result(findings=[finding() | {"change": change}])
        assert commands_in(post(job, again, "annotations: review").stderr) == []
    (note,) = github.line_comments
    assert (note["path"], note["line"], note["commit_id"]) == ("src/report.c", 42, HEAD)


def test_a_line_outside_the_diff_costs_only_its_own_comment(github, job, post):
    github.fail("POST", "/pulls/7/comments", 422, "line must be part of the diff")
    done = post(job, result(findings=[finding("a"), finding("b")]), "annotations: review")
    assert "part of the diff" in done.stderr and len(github.line_comments) == 1


def pull(number, repository, sha=HEAD, state="open"):
    head = {"sha": sha, "ref": "change", "repo": {"full_name": repository}}
    return {"number": number, "state": state, "head": head}


def test_a_forks_result_cannot_choose_its_pull_request_or_its_links(github, post, tmp_path):
    github.pulls = [pull(3, "other/shop"), pull(4, "fork/shop", "b" * 40), pull(7, "fork/shop")]
    first = {"id": 50, "head_sha": HEAD, "head_branch": "change", "pull_requests": []}
    event = {"workflow_run": first | {"head_repository": {"full_name": "fork/shop"}}}
    forged = {"pull_request": 3, "head": "b" * 40, "blob_url": "https://forged.example"}
    job = github.environment(tmp_path, "workflow_run", event)
    post(job, result(forge=forged | {"run_url": "https://forged.example"}))
    assert "forged.example" not in github.comments[0]["body"]
    assert github.statuses[0]["commit"] == HEAD and len(github.line_comments) == 1

    del github.pulls[-1]  # It has moved on.
    assert "No open pull request" in post(job, result("pass")).stderr
    assert "run_report" in github.comments[0]["body"]


def test_a_push_finds_its_open_pull_request(github, post, tmp_path):
    github.pulls = [pull(3, "acme/shop", state="closed"), pull(7, "acme/shop")]
    post(github.environment(tmp_path, "push", {"before": "b" * 40}, GITHUB_SHA=HEAD))
    assert len(github.comments) == 1


def test_a_merge_queue_gets_the_status_on_its_own_commit(github, post, tmp_path):
    group = {"head_sha": "f" * 40, "head_ref": f"refs/heads/gh-readonly-queue/pr-1/pr-7-{HEAD}"}
    post(github.environment(tmp_path, "merge_group", {"merge_group": group}))
    assert len(github.comments) == 1 and github.statuses[0]["commit"] == "f" * 40


def test_doctor_tries_the_token_with_one_call(github, job, tmp_path):
    assert "read acme/shop" in profduel("doctor", env=job, cwd=tmp_path, code=None).stdout
    github.fail("GET", "", 401, "Bad credentials")
    assert "Bad credentials" in profduel("doctor", env=job, cwd=tmp_path, code=None).stdout
    assert len(github.requests) == 2


def test_gitlab_gets_one_note_one_discussion_and_the_status(gitlab, post):
    for _ in range(150):
        gitlab.add_comment("Confidential", STRANGER, hidden=True)
    post(gitlab.environment())
    report = gitlab.comments[150]
    gitlab.comments.insert(0, report | {"id": 1, "system": True})
    done = post(gitlab.environment(), result(findings=[finding() | {"change": 0.5}]))
    assert len(gitlab.comments) == 153 and "50%" in report["body"]
    assert f"{gitlab.url}/fork/shop/-/blob/{HEAD}/src/report.c#L40" in report["body"]
    assert [note["position"]["new_line"] for note in gitlab.line_comments] == [42]
    assert gitlab.statuses[0].items() >= {"state": "failed", "pipeline_id": 100}.items()
    assert commands_in(done.stderr) == []


def test_hostile_names_run_no_quick_action(gitlab, post):
    findings = [finding(name, name) for name in [*HOSTILE_NAMES, "/close"]]
    post(gitlab.environment(), result(findings=findings, warnings=["/merge"], reason="/merge"))
    assert len(gitlab.comments) == 1 + len(findings)


def test_gitlabs_job_token_is_explained(gitlab, post):
    done = post(gitlab.environment(PROFDUEL_TOKEN="", CI_JOB_TOKEN=TOKEN), code=2)
    assert "CI_JOB_TOKEN cannot" in done.stderr and gitlab.requests == []
