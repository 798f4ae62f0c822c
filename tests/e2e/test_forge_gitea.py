"""`check --post` and `post` on a pull request of a real Gitea."""

import json

import pytest
from harness import profduel
from pull_request import QUICK_CHECK, PullRequest
from servers import gitea
from shop import Shop


@pytest.fixture(scope="module")
def server():
    with gitea.serve() as running:
        yield running


@pytest.fixture
def pull(server, tmp_path):
    no_token_in_the_build = 'build: test -z "$GITHUB_TOKEN" && make shop'
    return PullRequest(server, Shop(tmp_path / "shop", f"{QUICK_CHECK}\n{no_token_in_the_build}"))


def job(pull, **more):
    event = pull.shop.path.with_name("event.json")
    event.write_text(json.dumps(pull.event()))
    env = {"GITHUB_EVENT_PATH": event, "GITHUB_SHA": pull.head, "GITHUB_TOKEN": pull.server.token}
    return {"cwd": pull.shop.path, "env": pull.variables() | env | more}


def test_checks_of_one_pull_request_share_one_comment(pull, tmp_path):
    out = ("--out", tmp_path / "out", "--format", "json")
    done = profduel("check", "--post", *out, **job(pull, GITHUB_RUN_ID=1), code=1)
    (first,) = pull.comments()
    assert json.loads(done.stdout)["forge"]["name"] == "gitea"
    assert "run_report" in first["body"].splitlines()[0]
    assert pull.status() == ("profduel/shop", "failure")

    profduel("check", "--post", **job(pull, GITHUB_RUN_ID=2), code=1)
    (second,) = pull.comments()
    assert second["id"] == first["id"] and second["body"] != first["body"]
    (review,) = pull.remote.api(f"/pulls/{pull.number}/reviews")
    (note,) = pull.remote.api(f"/pulls/{pull.number}/reviews/{review['id']}/comments")
    assert note["path"] == "src/report.c" and "run_report" in note["body"]

    # A failed post changes neither the verdict nor the report.
    again = ("check", "--post", "--from", tmp_path / "out")
    done = profduel(*again, **job(pull, GITHUB_TOKEN="not-the-token"), code=1)
    assert "run_report" in done.stdout and "401" in done.stderr

    pull.shop.write("src/report.c", "broken")
    profduel("check", "--post", **job(pull, GITHUB_RUN_ID=3), code=2)
    (third,) = pull.comments()
    assert "could not judge" in third["body"]
    assert pull.status() == ("profduel/shop", "error")


def test_shards_of_a_change_outside_the_paths_pass_and_still_set_the_status(pull, tmp_path):
    pull.shop.configure("paths: [elsewhere]")
    pull.shop.write("elsewhere", "")
    base = pull.shop.commit()
    profduel("check", "--base", base, "--shard", "--out", tmp_path / "out", **job(pull))
    profduel("check", "--post", "--from", tmp_path / "out", **job(pull))
    assert pull.comments() == [] and pull.status() == ("profduel/shop", "success")


def test_a_token_that_may_not_ask_who_it_is_keeps_one_comment_too(server, pull, tmp_path):
    token = server.create_token("write:issue,write:repository")
    name = "vector<int>::__init__ @dev <img src=x> `a` | **b**"
    for verdict in "pass", "regression":
        findings = [{"kind": "regression", "function": name, "change": 1}] * (verdict != "pass")
        result = {"schema": 1, "verdict": verdict, "design": "paired", "findings": findings}
        (tmp_path / "result.json").write_text(json.dumps(result))
        profduel("post", tmp_path, **job(pull, GITHUB_TOKEN=token))
    (comment,) = pull.comments()

    page = server.render(comment["body"])
    assert "vector&lt;int&gt;::__init__ @dev &lt;img src=x&gt; `a` | **b**" in page
    assert "<img" not in page and "mention" not in page and "service=" not in page
