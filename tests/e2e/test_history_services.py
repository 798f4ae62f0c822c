"""`history` with what is around it: a real Prometheus, browser and Gitea, and mock forges."""

import contextlib
import json
import os
import shutil
import subprocess
import urllib.parse

import pytest
from deployments import COSTS, Production, scaled, with_one_step
from harness import PROFDUEL, SOURCE, free_port, require, run, started, wait_until
from servers import gitea, scripted
from test_ci_templates import GITLAB_CI_LOCAL, TOOLS_PATH
from test_reports_page import browser  # noqa: F401

QUERY = "sum by (route) (rate(requests_total[4m]))"


@contextlib.contextmanager
def prometheus(folder, rates):
    """Knows {time: {route: requests a second}}, each for ten minutes around its time."""
    require("prometheus", "promtool")
    lines = ["# TYPE requests counter"]
    for route in next(iter(rates.values())):
        count = 0
        for start, by_route in rates.items():
            for minute in range(-4, 7):
                count += 60 * by_route[route]
                lines.append(f'requests_total{{route="{route}"}} {count} {start + 60 * minute}')
    (folder / "metrics").write_text("\n".join([*lines, "# EOF", ""]))
    (folder / "config").write_text("scrape_configs: []\n")
    backfill = ("tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=500h")
    run("promtool", *backfill, folder / "metrics", folder / "data")
    address = f"127.0.0.1:{free_port()}"
    flags = (f"--config.file={folder}/config", f"--storage.tsdb.path={folder}/data")

    def is_ready():
        with contextlib.suppress(OSError), gitea.NO_PROXY.open(f"http://{address}/-/ready"):
            return True

    quiet = {"stderr": subprocess.DEVNULL}
    with started("prometheus", *flags, f"--web.listen-address={address}", **quiet):
        wait_until(is_ready, "Prometheus")
        yield f"http://{address}"


def test_prometheus_tells_code_from_traffic(tmp_path):
    production = Production(tmp_path)
    production.deploy(times=7)
    busier_from, busier = production.now, scaled("checkout", 2, COSTS)
    production.deploy(busier, times=7)
    slower = production.deploy(scaled(";rank", 1.5, busier), times=6)
    rates = {
        start: {"search": 50 * load, "checkout": 10 * load * (2 if start >= busier_from else 1)}
        for start, load in production.loads.items()
    }
    assert all(change["regression"] for change in production.json(code=1)["changes"])
    with prometheus(tmp_path, rates) as url:
        history = production.json("--prometheus", url, "--rate-query", QUERY, code=1)
        for query, words in ("rate(", "parse error"), ("absent_metric", "gives 0 series"):
            refused = production.history("--prometheus", url, "--rate-query", query, code=2)
            assert words in refused.stderr
    changes = {change["function"]: change for change in history["changes"]}
    asked, code = changes.pop("checkout"), changes.pop("rank")
    assert (asked["cause"], asked["traffic"]["series"]) == ("traffic", "route=checkout")
    assert not asked["regression"] and abs(asked["traffic"]["per_request_change"]) < 0.05
    assert (code["cause"], code["commit"]) == ("code", slower)
    assert code["traffic"]["per_request_change"] == pytest.approx(0.5, abs=0.05)
    assert not any(change["regression"] for change in changes.values())
    stepped = {change["series"]: change["change"] for change in history["traffic_changes"]}
    assert stepped["route=checkout"] == pytest.approx(1, abs=0.05) and "route=search" not in stepped


def test_the_page_plots_a_step_and_opens_its_flame_graph(browser, tmp_path):  # noqa: F811
    production = with_one_step(tmp_path)
    production.history("--out", tmp_path / "out", code=1)
    browser.get((tmp_path / "out" / "history.html").as_uri())

    def find(selector):
        return browser.find_elements("css selector", selector)

    assert "Rank by <b>freshness</b> too" in find(".finding")[0].text and not find("b")
    assert len(find(".finding .deploy")) == 20
    dots, mark = [dot.rect for dot in find(".finding circle")], find(".change line")[0].rect
    assert dots[11]["x"] < mark["x"] < dots[12]["x"]
    assert min(dot["y"] for dot in dots[:12]) > max(dot["y"] for dot in dots[12:])
    (picture,) = find(".flame img")
    assert not picture.is_displayed()
    find(".change text")[0].click()
    assert picture.is_displayed() and picture.get_property("naturalWidth") > 0
    assert 'blamed"><title>rank:' in urllib.parse.unquote(picture.get_attribute("src"))
    assert browser.get_log("browser") == []


def test_one_issue_is_opened_rewritten_and_closed(tmp_path):
    production = with_one_step(tmp_path)
    with gitea.serve() as server:
        remote = server.create_repository()
        env = {"GITHUB_ACTIONS": "true", "GITEA_ACTIONS": "true", "GITHUB_TOKEN": server.token}
        env |= {"GITHUB_API_URL": server.api_url, "GITHUB_REPOSITORY": remote.full_name}
        env |= {"GITHUB_SERVER_URL": server.url, "GITHUB_EVENT_NAME": "schedule"}
        production.history("--post", "--new-within", "1d", env=env)
        assert remote.api("/issues?state=all") == []
        production.history("--post", env=env, code=1)
        production.deploy(scaled(";rank", 1.3))
        production.history("--post", env=env, code=1)
        (issue,) = remote.api("/issues?state=all")
        assert issue["state"] == "open" and "21 deploys" in issue["body"]
        assert "<b>" not in server.render(issue["body"])
        production.deploy(times=3)
        production.history("--post", env=env)
        (issue,) = remote.api("/issues?state=all")
        assert issue["state"] == "closed"


def forge_without_issues(request):
    if request.path.endswith("/user"):
        return scripted.json_reply({"id": 7})
    assert request.path.endswith("/issues")
    if request.method == "GET":
        assert request.query["labels"] == "profduel"
        return scripted.json_reply([])
    return scripted.json_reply({}, 201)


def test_an_issue_on_a_mock_of_github_gets_its_label(tmp_path):
    with scripted.serve(forge_without_issues) as forge:
        env = {"GITHUB_ACTIONS": "true", "GITHUB_API_URL": forge.url, "GITHUB_TOKEN": "a-token"}
        env |= {"GITHUB_REPOSITORY": "acme/shop", "GITHUB_EVENT_NAME": "schedule"}
        with_one_step(tmp_path).history("--post", env=env, code=1)
    issue = json.loads(forge.requests[-1].body)
    assert issue["labels"] == ["profduel"] and "`rank`" in issue["body"]


def test_an_issue_with_many_long_names_fits_a_mock_of_github(tmp_path):
    production = Production(tmp_path)
    costs = {f"main;{kind}{n}_{'x' * 1900}": 5000 for kind in "abc" for n in range(30)}
    production.deploy(costs, times=4)
    production.edit("rank")
    production.edit("sign", "@team " + "y" * 1900)
    production.deploy(scaled(";a", 2, costs), times=4)
    with scripted.serve(forge_without_issues) as forge:
        env = {"GITHUB_ACTIONS": "true", "GITHUB_API_URL": forge.url, "GITHUB_TOKEN": "a-token"}
        env |= {"GITHUB_REPOSITORY": "acme/shop", "GITHUB_EVENT_NAME": "schedule"}
        printed = production.history("--post", "--format", "markdown", env=env, code=1).stdout
    body = json.loads(forge.requests[-1].body)["body"]
    assert len(body) <= 65_536 < len(printed) and "30 new regressions" in body


def test_the_scheduled_gitlab_job_opens_an_issue_on_a_mock(tmp_path):
    require(GITLAB_CI_LOCAL, "rsync")
    production = with_one_step(tmp_path)
    shutil.copy(SOURCE / "ci-templates/gitlab/templates/profduel-history.yml", production.path)
    inputs = {"image": "profduel", "arguments": f"--store {production.store}"}
    included = {"include": [{"local": "profduel-history.yml", "inputs": inputs}]}
    production.write(".gitlab-ci.yml", json.dumps(included))
    production.commit()
    with scripted.serve(forge_without_issues) as forge:
        variables = {"GITLAB_CI": "true", "CI_PIPELINE_SOURCE": "schedule"}
        variables |= {"CI_API_V4_URL": forge.url, "CI_SERVER_URL": forge.url}
        variables |= {"PROFDUEL_TOKEN": "a-token"}
        log = run(
            *(GITLAB_CI_LOCAL, "--force-shell-executor", "--shell-isolation"),
            *("--ignore-predefined-vars", ",".join(variables)),
            *(word for pair in variables.items() for word in ("--variable", "{}={}".format(*pair))),
            cwd=production.path,
            env={"PATH": os.pathsep.join([str(PROFDUEL.parent), TOOLS_PATH]), "HOME": tmp_path},
            code=None,
        ).stdout
    assert " FAIL " in log and "`rank`" in json.loads(forge.requests[-1].body)["description"]
